"""Attributions, clades and encodings."""
