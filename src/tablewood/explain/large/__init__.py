"""Questions about a table that is past the memory budget, or on a cluster."""
