"""How new rows differ from old ones."""
