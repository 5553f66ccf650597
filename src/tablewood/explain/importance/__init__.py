"""Which columns a model relies on."""
