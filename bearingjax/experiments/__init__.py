"""Grids of scenario x method x seed, from a config to result files."""
