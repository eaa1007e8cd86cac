"""Remedies for class imbalance."""
