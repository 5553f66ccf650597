"""One cell of text to one value. Pure Python, shared by the bulk path and the single-row path."""
