"""The trackers that follow each object with a Kalman filter, one frame at a time."""
