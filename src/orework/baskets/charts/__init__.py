"""What a report shows of each result of the baskets miner."""
