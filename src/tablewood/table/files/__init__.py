"""Saved files to frames of cells."""
