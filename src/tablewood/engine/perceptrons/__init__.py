"""The outputs of trained nets."""
