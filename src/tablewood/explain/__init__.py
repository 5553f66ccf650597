"""Questions to a fitted model."""
