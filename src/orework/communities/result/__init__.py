"""The results of `find_communities`, and their tables."""
