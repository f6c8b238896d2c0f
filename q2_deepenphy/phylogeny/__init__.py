"""The tree as arrays, its bands, lineages, and where features lie in it."""
