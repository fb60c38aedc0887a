"""The steps that only more than one shard needs."""
