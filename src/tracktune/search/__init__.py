"""Searches: spec, proposals (Optuna), execution (Ray), stored counts, logging (MLflow) and reports."""
