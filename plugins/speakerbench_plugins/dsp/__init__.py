"""Signal processing and numba kernels that the methods share."""
