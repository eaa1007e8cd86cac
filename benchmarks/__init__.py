"""Side-by-side timings against other tools."""
