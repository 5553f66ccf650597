"""Forests of tables that do not fit in memory: groups of trees grow on samples of their own, and are then joined."""
