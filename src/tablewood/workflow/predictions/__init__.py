"""A saved model put to work on a file of any size."""
