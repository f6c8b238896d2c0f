"""Figures and HTML pages. A report draws; it computes no model."""
