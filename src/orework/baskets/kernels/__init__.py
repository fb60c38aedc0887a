"""The kernels that only the baskets miner needs. Its search is in `orework.lattice`."""
