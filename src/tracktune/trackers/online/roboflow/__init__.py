"""SORT, ByteTrack and OC-SORT as Roboflow's `trackers` has them."""
