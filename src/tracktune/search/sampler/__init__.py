"""Everything that talks to Optuna."""
