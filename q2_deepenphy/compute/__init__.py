"""Threads, devices, compilation, vectors and sparse matrices."""
