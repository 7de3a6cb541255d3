"""Runs batches of trials, in this process or on Ray, and stores their counts."""
