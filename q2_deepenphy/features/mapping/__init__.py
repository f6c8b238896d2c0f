"""Another study's features as a model's: by id, by sequence, through a joint tree, or by lineage."""
