"""Gradient boosting: LightGBM trains, and its trees become an ensemble of ours."""
