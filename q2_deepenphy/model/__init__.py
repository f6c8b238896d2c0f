"""Estimators, input views, the ensemble, calibration and the stored format."""
