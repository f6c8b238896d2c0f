"""Threads, devices, compilation and vectors."""
