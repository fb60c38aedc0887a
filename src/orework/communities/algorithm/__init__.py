"""From a graph in shards to each vertex's community and role."""
