"""From an input to a simple, undirected graph in shards."""
