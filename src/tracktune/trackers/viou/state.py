"""The arrays that V-IOU's linking works on. `linking.py` tells how they change.

A detection is counted among all those of the sequence, and a row among those that one setting has selected.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray, IntArray

# The directions of a path.
FORWARD = 0
BACKWARD = 1

# The places in `State.progress`.
FRAME = 0
"""The frame that is being linked."""
FIRST_ROW = 1
"""The first row that is on that frame or after it."""
FORWARD_DONE = 2
"""1 once the forward pass of that frame is over."""
RUNNING_COUNT = 3
WAITING_COUNT = 4
TRACK_COUNT = 5


class Paths(NamedTuple):
    """What is known of the visual paths of a sequence. All settings share it.

    Path 2 * detection + direction is the boxes that a visual tracker gives when it starts on that detection. Its step
    k, counted from 1, is k frames after the detection, or before it.
    """

    known: IntArray
    """(paths,) the steps that have been computed."""
    failed: BoolArray
    """(paths,) whether the visual tracker lost the object on the step after those, which ends the path for good."""
    offset: IntArray
    """(paths,) the row of `boxes` that holds step 1. The other steps follow it."""
    boxes: FloatArray
    """(any, 4) left, top, width, height."""

    @classmethod
    def unknown(cls, detections: int) -> "Paths":
        """The paths of this many detections, before any step is computed."""
        return cls(
            known=np.zeros(2 * detections, np.int32),
            failed=np.zeros(2 * detections, np.bool_),
            offset=np.zeros(2 * detections, np.int32),
            boxes=np.empty((0, 4)),
        )


class Setting(NamedTuple):
    """The input of a run: the selected detections in frame order, and the parameters of the linking."""

    frame: IntArray
    """(rows,)"""
    box: FloatArray
    """(rows, 4) left, top, width, height."""
    detection: IntArray
    """(rows,) which detection of the sequence each row is."""
    sigma_iou: float
    hungarian: bool
    ttl: int


class State(NamedTuple):
    """All that a run must remember while it is paused. At its end, `track`, `previous` and `forward` are the result.

    A track is known by the row of its last detection. No visual box is held here: counts of steps stand for them.
    """

    progress: IntArray
    """(6,) the numbers from FRAME to TRACK_COUNT. They are an array so that compiled code can change them."""
    track: IntArray
    """(rows,) the row's track, numbered in the order of birth. NONE until the row is linked."""
    previous: IntArray
    """(rows,) the row of the track's detection before this one, or NONE."""
    forward: IntArray
    """(rows,) how many boxes of the gap between the two are from that one's forward path. The rest are from this
    one's backward path."""
    steps: IntArray
    """(rows,) how many steps the track has taken along this row's forward path."""
    born: IntArray
    """(rows,) the frame on which the row's track began."""
    running: IntArray
    """The first RUNNING_COUNT items are the tracks that are detected or followed, oldest first."""
    waiting: IntArray
    """The first WAITING_COUNT items are the tracks that wait, in the order in which they began to."""

    @classmethod
    def at_start(cls, rows: int) -> "State":
        """The state before the first frame, for a selection of this many rows."""
        return cls(
            progress=np.zeros(6, np.int32),
            track=np.full(rows, NONE, np.int32),
            previous=np.full(rows, NONE, np.int32),
            forward=np.empty(rows, np.int32),
            steps=np.zeros(rows, np.int32),
            born=np.empty(rows, np.int32),
            running=np.empty(rows, np.int32),
            waiting=np.empty(rows, np.int32),
        )
