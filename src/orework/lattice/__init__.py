"""The search for frequent sets in rows of item codes, for any miner that needs one."""
