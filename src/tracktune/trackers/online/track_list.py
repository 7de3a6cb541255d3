"""The tracks of every online tracker, and the ordered lists that it keeps them in.

A track stays in one *slot* of an array for its life, and a new track may then take that slot. So memory follows the
number of tracks that are alive, and not the length of the video. A *list* is an array of slots, after their number.
"""

from typing import Any, NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, IntArray, wide
from tracktune.core.compiled import inner, viewing
from tracktune.core.nearby import Corners
from tracktune.trackers.online import filter
from tracktune.trackers.online.filter import put
from tracktune.trackers.online.video import Detection, Frame

TRACK = np.dtype(
    [
        # What the shared code reads or sets.
        ("box", np.float64, 4),  # where it is looked for: left, top, right, bottom
        ("id", np.int64),  # from 1; 0 until it has one
        ("first", np.int64),  # the frame of its birth
        ("last", np.int64),  # that of its latest detection
        ("hits", np.int64),  # its detections, the first included
        ("marks", np.int64),  # how many boxes it has been given to remember
        ("score", np.float64),  # of its latest detection
        ("previous_score", np.float64),  # of the one before
        ("category", np.int32),  # of its latest detection
        ("row", np.int32),  # in the input, of its latest detection that is from there
        ("match", np.int32),  # the detection that the latest matching gave it
        # What a tracker uses as it needs. The flags, the whole numbers and the heading are zero at birth.
        ("is_confirmed", np.bool_),
        ("is_lost", np.bool_),
        ("is_duplicate", np.bool_),
        ("has_heading", np.bool_),
        ("streak", np.int64),
        ("log_place", np.int64),
        ("expired_in", np.int64),
        ("confidence", np.float64),
        ("agitation", np.float64),
        ("spread_cost", np.float64),
        ("precision", np.float64, 4),
        ("filter", np.float64, filter.SHAPE),
        ("heading", np.float64, (4, 2)),  # a direction, or one for each corner
        ("saved_filter", np.float64, filter.SHAPE),
    ],
    align=True,
)
Track = Any
"""A record of the type TRACK."""

MARK = np.dtype([("frame", np.int64), ("box", np.float64, 4)], align=True)
"""A box that a track remembers."""

SHOWN = np.dtype(
    [
        ("box", np.float64, 4),
        ("id", np.int64),
        ("frame", np.int64),  # counted from 1
        ("score", np.float64),
        ("category", np.int32),
        ("row", np.int32),  # in the input, of its track's latest detection that is from there
        ("detection", np.int32),  # the same if that is of this frame, or else NONE
    ],
    align=True,
)
"""A row of the output."""

COUNTS = np.dtype(
    [
        ("frames", np.int64),
        ("ids", np.int64),
        ("slots", np.int64),  # that have ever been used
        ("shown", np.int64),
        ("logged", np.int64),  # the entries of Ultralytics' removal log
        ("busy_frames", np.int64),  # those that Roboflow's OC-SORT counts
        # What `kalman` learns of the video.
        ("has_margins", np.bool_),
        ("score_weight", np.float64),
        ("weighted_log_score", np.float64),
        ("pan", np.float64, 2),  # the camera's velocity, in pixels a frame
        ("seen", np.float64, 4),  # the box around the origin and all detections
    ],
    align=True,
)


class TrackList(NamedTuple):
    """All that a tracker carries from one frame to the next. Every track is in `active` or in `lost`."""

    slots: AnyArray
    """(slots,) of TRACK."""
    marks: AnyArray
    """(slots, depth) of MARK: each track's latest ones, in a ring. The depth is a power of two."""
    counts: AnyArray
    """(1,) of COUNTS."""
    active: IntArray
    lost: IntArray
    """It stays empty for a tracker with only one list."""
    free: IntArray
    """The slots of deleted tracks."""
    pool: IntArray
    """This list and the next are working memory."""
    chosen: IntArray
    shown: AnyArray
    """Of SHOWN: the output so far."""


def new_track_list(slots: int, depth: int, shown: int) -> TrackList:
    """No tracks, with room for `slots` of them, `depth` marks of each, and `shown` rows of output."""
    active, lost, free, pool, chosen = np.zeros((5, slots + 1), np.int32)
    return TrackList(
        slots=np.empty(slots, TRACK),
        marks=np.empty((slots, 1 << (depth - 1).bit_length()), MARK),
        counts=np.zeros(1, COUNTS),
        active=active,
        lost=lost,
        free=free,
        pool=pool,
        chosen=chosen,
        shown=np.empty(shown, SHOWN),
    )


def enlarged(tracks: TrackList, slots: int, shown: int) -> TrackList:
    """The same tracks and output, with more room."""
    larger = new_track_list(slots, tracks.marks.shape[1], shown)
    for old, new in zip(tracks, larger, strict=True):
        new[: len(old)] = old
    return larger


@viewing
def members(slots: IntArray) -> IntArray:
    """The slots that a list has now. A loop over them may `clear` the list and `append` those that are to stay."""
    return slots[1 : 1 + slots[0]]


@inner
def append(slots: IntArray, slot: int) -> None:
    """Add a slot at the end of a list."""
    slots[0] += 1
    slots[slots[0]] = slot


@inner
def clear(slots: IntArray) -> None:
    """Empty a list."""
    slots[0] = 0


@viewing
def unmatched(tracks: TrackList, among: IntArray, frame: Frame) -> IntArray:
    """Those of some slots that have had no detection in this frame. The answer lies in `tracks.chosen`."""
    clear(tracks.chosen)
    for slot in among:
        if tracks.slots[slot].last != frame.number:
            append(tracks.chosen, slot)
    return members(tracks.chosen)


@inner
def new_track(tracks: TrackList, frame: Frame, detection: int) -> int:
    """The slot of a new track of one of the frame's detections, at the end of `active`.

    The caller starts its filter and sets its box.
    """
    if tracks.free[0]:
        slot = wide(tracks.free[tracks.free[0]])
        tracks.free[0] -= 1
    else:
        slot = tracks.counts[0].slots
        tracks.counts[0].slots += 1
    append(tracks.active, slot)
    track = tracks.slots[slot]
    track.id = 0
    track.first = frame.number
    track.hits = 0
    track.marks = 0
    track.match = detection
    track.score = frame.detections[detection].score
    track.is_confirmed = False
    track.is_lost = False
    track.is_duplicate = False
    track.has_heading = False
    track.streak = 0
    track.log_place = 0
    track.expired_in = 0
    for corner in range(4):
        track.heading[corner, 0] = 0.0
        track.heading[corner, 1] = 0.0
    note_detection(track, frame, frame.detections[detection])
    return slot


@inner
def note_detection(track: Track, frame: Frame, detection: Detection) -> None:
    """Record that a track has this detection. The caller corrects its filter."""
    track.last = frame.number
    track.hits += 1
    track.previous_score = track.score
    track.score = detection.score
    track.category = detection.category
    if detection.row != NONE:
        track.row = detection.row


@inner
def give_id(tracks: TrackList, track: Track) -> None:
    """Give a track the next id, unless it has one."""
    if track.id == 0:
        tracks.counts[0].ids += 1
        track.id = tracks.counts[0].ids


@inner
def delete(tracks: TrackList, slot: int) -> None:
    """Free a slot. The caller leaves it out of its lists."""
    append(tracks.free, slot)


@inner
def add_mark(tracks: TrackList, slot: int, frame: Frame, box: Corners) -> None:
    """Let a track remember a box, in the place of its oldest one."""
    tracks.slots[slot].marks += 1
    newest = mark(tracks, slot, wide(0))
    newest.frame = frame.number
    put(newest.box, box)


@inner
def mark_count(tracks: TrackList, slot: int) -> int:
    """How many marks a track still has."""
    return wide(min(tracks.slots[slot].marks, tracks.marks.shape[1]))


@inner
def mark(tracks: TrackList, slot: int, back: int) -> Any:
    """A MARK record: the track's latest if `back` is 0, the one before if it is 1, and so on."""
    return tracks.marks[slot, (tracks.slots[slot].marks - back) & (tracks.marks.shape[1] - 1)]


@inner
def show(tracks: TrackList, track: Track, frame: Frame, box: Corners) -> None:
    """Add a track to this frame's output."""
    output = tracks.shown[tracks.counts[0].shown]
    tracks.counts[0].shown += 1
    put(output.box, box)
    output.id = track.id
    output.frame = frame.number
    output.score = track.score
    output.category = track.category
    output.row = track.row
    output.detection = frame.detections[track.match].row if track.last == frame.number else NONE
