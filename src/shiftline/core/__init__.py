"""What every engine shares: protocols, input checks, kernels, threads and files."""
