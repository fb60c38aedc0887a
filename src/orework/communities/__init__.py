"""Who belongs together: the connected parts of a graph."""
