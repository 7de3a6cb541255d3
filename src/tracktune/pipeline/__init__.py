"""Runs a tracker's stages on a sequence and scores them: what `track`, `eval` and a search's workers all call."""
