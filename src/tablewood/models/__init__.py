"""Estimators, metrics and the model file."""
