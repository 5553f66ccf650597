"""Rows beyond those that a model learned from."""
