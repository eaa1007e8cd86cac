"""Flax modules and the fast layers that they share."""
