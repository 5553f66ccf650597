"""Growing trees: choose a window of rows, search it, partition the node, repeat."""
