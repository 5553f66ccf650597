"""Fitting the real models, scoring them on rows that no choice has seen, and saying what that means."""
