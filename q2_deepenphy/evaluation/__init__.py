"""Folds, baselines, scores and verdicts."""
