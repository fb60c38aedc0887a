"""Order lines, read and encoded once for every miner that takes them."""
