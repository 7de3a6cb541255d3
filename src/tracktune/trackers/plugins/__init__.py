"""Users' own trackers: the interface that they implement, and how they are loaded and run."""
