"""Generated data with known ground truth."""
