"""Questions about the data."""
