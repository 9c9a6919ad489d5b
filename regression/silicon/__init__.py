"""Correlation of the simulated latency with measurements on real chips."""
