"""Runs a search: plans it, asks Optuna for trials until they are done, and ranks them, then or later."""
