"""A study of a table that is past the memory budget, or on a cluster: choices on a sample, and a forest of all rows."""
