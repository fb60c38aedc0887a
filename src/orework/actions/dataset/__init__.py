"""From a table to its encoded rows, and the attributes that they stand for."""
