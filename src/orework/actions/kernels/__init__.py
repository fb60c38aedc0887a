"""The kernels of the actions miner."""
