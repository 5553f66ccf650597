"""Asking a model about rows in which some columns were changed: what importance and dependence share."""
