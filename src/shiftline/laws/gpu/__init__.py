"""The hot kernels in torch and Triton."""
