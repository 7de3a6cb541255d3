"""The engine finds room for whatever a video brings."""

import tracemalloc

import numpy as np

from tracktune import OnlineTracker


def row_of_boxes(count, top):
    left = 30.0 * np.arange(count)
    return np.column_stack([left, np.full(count, top), left + 20, np.full(count, top + 20)])


def test_many_lost_tracks_do_not_take_the_square_of_their_number_in_memory():
    params = {"minimum_consecutive_frames": 1, "lost_track_buffer": 1000}
    tracker = OnlineTracker({"tracker": "sort", "params": params})
    scores = np.full(100, 0.9)
    tracker.update(row_of_boxes(100, top=0), scores)  # compiling is not to be measured
    tracemalloc.start()
    try:
        for row in range(1, 100):
            tracker.update(row_of_boxes(100, top=30 * row), scores)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 10_000**2  # under a byte for each pair of tracks
    assert tracker.update(row_of_boxes(100, top=0), scores).ids.tolist() == list(range(1, 101))


def test_there_is_room_when_every_track_overlaps_every_detection():
    tracker = OnlineTracker({"tracker": "sort", "params": {"minimum_consecutive_frames": 1}})
    boxes = np.array([[0.0, 0.0, 500.0, 500.0]]) + np.arange(200)[:, None]
    for count in (10, 10, 70, 70, 100, 100, 200, 200):
        tracks = tracker.update(boxes[:count], np.full(count, 0.9))
    assert tracks.ids.tolist() == list(range(1, 201))
    assert tracks.detection.tolist() == list(range(200))
