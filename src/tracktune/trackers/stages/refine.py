"""Stages that give tracks boxes of their own: filling gaps and smoothing."""

from dataclasses import replace

import numpy as np

from tracktune.core.arrays import FloatArray, IntArray, ints, unrolled
from tracktune.core.compiled import kernel
from tracktune.core.indexing import grouped
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks

INTERPOLATE_DOC = "Longest gap, in frames, to fill with a straight line. Raise it to fill in more missed boxes."
SMOOTH_DOC = "Frames on each side over which a box is averaged. Raise it for jittery detections."


def with_boxes(tracks: Tracks, detections: Rows, track: IntArray, new: Rows, made_from: IntArray) -> Tracks:
    """The tracks with further boxes of the tracker's own making.

    Args:
        tracks: The tracks so far.
        detections: All those of the sequence.
        track: (new,) the track of each new box.
        new: The new boxes, in any order.
        made_from: (new,) for each, the number of the nearest detection of its track.
    """
    if not len(new):
        return tracks
    made = tracks.made.followed_by(new)
    frame_count = int(max(made.frame.max(), tracks.frame.max(initial=0))) + 1
    made_order, _ = grouped(made.frame, frame_count)

    # A source counts the detections and then the made rows. Sorting those by frame gives them other numbers.
    first_made = len(detections)
    renumbered = np.arange(first_made + len(made), dtype=np.int32)
    renumbered[first_made + made_order] = renumbered[first_made:].copy()
    source = np.concatenate([renumbered[tracks.source], renumbered[-len(new) :]])

    frame = np.concatenate([tracks.frame, new.frame])
    order, _ = grouped(frame, frame_count)
    return replace(
        tracks,
        frame=frame[order],
        track=np.concatenate([tracks.track, track])[order],
        source=source[order],
        made=made[made_order],
        made_from=np.concatenate([tracks.made_from, made_from])[made_order],
    )


def _geometry(tracks: Tracks, detections: Rows) -> tuple[FloatArray, FloatArray, IntArray]:
    """Each row's box, score and nearest detection."""
    box = np.concatenate([detections.box, tracks.made.box])
    score = np.concatenate([detections.score, tracks.made.score])
    nearest_detection = np.concatenate([np.arange(len(detections), dtype=np.int32), tracks.made_from])
    return box.take(tracks.source, axis=0), score[tracks.source], nearest_detection[tracks.source]


def interpolated(tracks: Tracks, detections: Rows, longest_gap: int | None) -> Tracks:
    """The tracks with each gap of up to `longest_gap` frames filled along a straight line; None or 0 fills none.

    A new box has the score of the box before its gap.
    """
    if not longest_gap:
        return tracks
    order, _ = grouped(tracks.track, tracks.count)  # track by track, each in frame order
    same_track = np.diff(tracks.track[order]) == 0
    missing_frames = np.diff(tracks.frame[order]) - 1
    gap_place = np.flatnonzero(same_track & (missing_frames > 0) & (missing_frames <= longest_gap))
    gap_length = missing_frames[gap_place]

    # From here on, the arrays have an item for each new box.
    gap, step = unrolled(gap_length)
    before = order[gap_place][gap]
    after = order[gap_place + 1][gap]
    share = step / (gap_length[gap] + 1)
    box, score, nearest_detection = _geometry(tracks, detections)
    start = box.take(before, axis=0)
    end = box.take(after, axis=0)
    new = Rows.of(frame=tracks.frame[before] + step, box=start + (end - start) * share[:, None], score=score[before])
    nearer = np.where(share <= 0.5, before, after)
    return with_boxes(tracks, detections, track=tracks.track[before], new=new, made_from=nearest_detection[nearer])


def smoothed(tracks: Tracks, detections: Rows, radius: int | None) -> Tracks:
    """The tracks with each box averaged over `radius` frames on each side; None or 0 leaves them as they are."""
    if not radius:
        return tracks
    box, score, nearest_detection = _geometry(tracks, detections)
    average = _moving_average(tracks.frame, tracks.track, tracks.count, box, radius)
    made = Rows.of(frame=tracks.frame, box=average, score=score)
    source = ints(len(detections) + np.arange(len(made)))
    return replace(tracks, source=source, made=made, made_from=nearest_detection)


@kernel
def _moving_average(frame: IntArray, track: IntArray, count: int, box: FloatArray, radius: int) -> FloatArray:
    """The window shrinks to stay symmetric at ends and gaps, so that steady motion is left as it is."""
    order, starts = grouped(track, count)
    average = np.empty((len(box), 4), np.float64)
    for place, row in enumerate(order):
        boxes_before = place - starts[track[row]]
        boxes_after = starts[track[row] + 1] - 1 - place
        reach = min(radius, boxes_before, boxes_after)
        while frame[order[place + reach]] - frame[order[place - reach]] > 2 * reach:  # the window has a gap
            reach -= 1
        for coordinate in range(4):
            total = 0.0
            for neighbour in range(place - reach, place + reach + 1):
                total += box[order[neighbour], coordinate]
            average[row, coordinate] = total / (2 * reach + 1)
    return average
