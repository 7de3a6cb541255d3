"""Feeds detections, with the columns of MOTChallenge's files, to an `OnlineTracker`."""

import numpy as np

from tests.support.scenes import BOX, CLASS, FRAME, SCORE


def corners(boxes):
    return np.column_stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def streamed(tracker, detections, length, read=None):
    """Sorted rows of frame, id and corners. `read` gives the image of a frame, counted from 0."""
    output = []
    for frame in range(1, length + 1):
        rows = detections[detections[:, FRAME] == frame]
        classes = rows[:, CLASS] if rows.shape[1] > CLASS else None
        tracks = tracker.update(corners(rows[:, BOX]), rows[:, SCORE], classes, image=read and read(frame - 1))
        output += [(frame, identity, *xyxy) for identity, xyxy in zip(tracks.ids, tracks.xyxy, strict=True)]
    return np.array(sorted(output)).reshape(-1, 6)


def as_streamed(columns):
    """What `track_detections` returns, as `streamed` has it."""
    boxes = np.column_stack([columns[side] for side in ("left", "top", "width", "height")])
    rows = np.column_stack([columns["frame"], columns["id"], corners(boxes)])
    return np.array(sorted(rows.tolist())).reshape(-1, 6)


def columns_of(detections):
    return dict(zip(("frame", "id", "left", "top", "width", "height", "score", "class"), detections.T, strict=False))
