"""Saved models, diagnosis of new recordings, and export."""
