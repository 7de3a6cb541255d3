"""Counts per sequence, and figures from summed counts."""
