"""QIIME 2 in, QIIME 2 out."""
