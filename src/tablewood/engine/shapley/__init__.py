"""Sharing each prediction among players, who each own some of the features."""
