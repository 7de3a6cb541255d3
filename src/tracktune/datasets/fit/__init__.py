"""Checks that detections or results fit their truth, before a mistake in the files becomes a meaningless score."""
