"""Sniffing: all guesses about how an input is laid out and how its values are written."""
