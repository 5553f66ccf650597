"""The changes that a study tries, each judged by small forests on inner rows."""
