"""The search for frequent sets in rows of coded items, for any miner that needs one."""
