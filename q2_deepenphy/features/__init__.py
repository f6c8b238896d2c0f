"""A table's counts as a model's inputs, and another table's features as a model's."""
