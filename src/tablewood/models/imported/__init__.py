"""Other libraries' trees in our format. No library is imported here: a fitted model brings its own."""
