"""The steps that only a graph in several shards needs."""
