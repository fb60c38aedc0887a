"""The tables and headlines that the baskets miner returns."""
