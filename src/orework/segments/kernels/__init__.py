"""The kernels of the segments miner."""
