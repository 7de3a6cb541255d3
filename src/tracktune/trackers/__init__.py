"""The trackers, and the stages that they share."""
