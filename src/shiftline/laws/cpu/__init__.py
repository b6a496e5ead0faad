"""The hot kernels in Numba."""
