"""Files and frames to typed columns to an encoded matrix."""
