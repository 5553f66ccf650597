"""What is to be predicted, from which rows and columns, and which rows are held out to score it."""
