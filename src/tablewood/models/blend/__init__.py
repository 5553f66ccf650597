"""A weighted mean of unlike models."""
