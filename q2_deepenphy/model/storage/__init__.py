"""The stored model: its file, its schema, and migrations from earlier formats."""
