"""Readers of recordings and tables, as instruments and spreadsheets save them."""
