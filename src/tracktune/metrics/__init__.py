"""Counts for each sequence, and metrics from summed counts. docs/kernels.md explains the words used here."""
