"""The loops over a graph's edges."""
