"""The tree as arrays, its bands, and collapsing it by taxon."""
