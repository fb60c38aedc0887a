"""Parsing: from text to cells, and from cells to ids, numbers and dates. Nothing here guesses."""
