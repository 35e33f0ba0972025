"""Support for numba kernels: compiling, caching and SIMD."""
