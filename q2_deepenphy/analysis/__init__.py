"""Cross-validation, baselines, metrics and attribution."""
