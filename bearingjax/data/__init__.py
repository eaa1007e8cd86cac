"""Pure functions from records to splits, windows and batches."""
