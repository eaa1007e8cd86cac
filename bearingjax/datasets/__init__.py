"""Sources of labelled records."""
