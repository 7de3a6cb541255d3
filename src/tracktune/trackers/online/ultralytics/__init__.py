"""What Ultralytics' `model.track()` gives with each of its trackers."""
