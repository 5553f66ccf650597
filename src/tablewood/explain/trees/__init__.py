"""Single splits and single trees, in words and drawings."""
