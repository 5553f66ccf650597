"""Drawing arrays and labels. Matplotlib is slow to load, so import these modules inside the method that plots."""
