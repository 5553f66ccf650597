"""Turns results into one HTML page. It asks the model nothing."""
