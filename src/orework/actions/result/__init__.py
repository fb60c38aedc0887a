"""The results that users get: their tables, headlines and methods."""
