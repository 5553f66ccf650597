"""Passes over one ranked column at a time."""
