"""One small object per column, which turns its typed values into features and back."""
