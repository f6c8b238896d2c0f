"""What a model should not be trusted on: one file for each kind of evidence."""
