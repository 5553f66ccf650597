"""The rows on which a model does worst."""
