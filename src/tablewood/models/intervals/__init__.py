"""Prediction intervals: conformal, from the errors on rows that were held out during the fit."""
