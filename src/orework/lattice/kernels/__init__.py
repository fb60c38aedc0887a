"""The kernels of the lattice search."""
