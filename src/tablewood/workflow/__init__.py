"""The whole loop, from a raw table to a validated model."""
