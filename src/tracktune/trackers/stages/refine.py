"""Stages that give tracks boxes of their own: filling gaps and smoothing."""

from dataclasses import replace

import numpy as np

from tracktune.core.arrays import FloatArray, IntArray, ints, unrolled
from tracktune.core.compiled import kernel
from tracktune.core.indexing import grouped
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks

INTERPOLATE_DOC = "Longest gap, in frames, to fill with a straight line."
SMOOTH_DOC = "Frames on each side over which a box is averaged. Raise it for jittery detections."


def with_boxes(tracks: Tracks, detections: Rows, track: IntArray, new: Rows, made_from: IntArray) -> Tracks:
    """Add rows of the tracker's own making, given in any order."""
    if not len(new):
        return tracks
    made, known = tracks.made.followed_by(new), len(detections)
    frames = int(max(made.frame.max(), tracks.frame.max(initial=0))) + 1
    made_order = grouped(made.frame, frames)[0]
    renumbered = np.arange(known + len(made), dtype=np.int32)
    renumbered[known + made_order] = renumbered[known:].copy()
    frame = np.concatenate([tracks.frame, new.frame])
    source = np.concatenate([renumbered[tracks.source], renumbered[-len(new) :]])
    order = grouped(frame, frames)[0]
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
    box = np.concatenate([detections.box, tracks.made.box]).take(tracks.source, axis=0)
    score = np.concatenate([detections.score, tracks.made.score])[tracks.source]
    return box, score, np.concatenate([np.arange(len(detections), dtype=np.int32), tracks.made_from])[tracks.source]


def interpolated(tracks: Tracks, detections: Rows, longest_gap: int | None) -> Tracks:
    if not longest_gap:
        return tracks
    order = grouped(tracks.track, tracks.count)[0]
    missing = np.diff(tracks.frame[order]) - 1
    fill = np.flatnonzero((np.diff(tracks.track[order]) == 0) & (missing > 0) & (missing <= longest_gap))
    gap, step = unrolled(missing[fill])
    before, after, share = order[fill][gap], order[fill + 1][gap], step / (missing[fill][gap] + 1)
    box, score, origin = _geometry(tracks, detections)
    start, end = box.take(before, axis=0), box.take(after, axis=0)
    new = Rows.of(tracks.frame[before] + step, start + (end - start) * share[:, None], score[before])
    return with_boxes(tracks, detections, tracks.track[before], new, origin[np.where(share <= 0.5, before, after)])


def smoothed(tracks: Tracks, detections: Rows, radius: int | None) -> Tracks:
    if not radius:
        return tracks
    box, score, origin = _geometry(tracks, detections)
    made = Rows.of(tracks.frame, _moving_average(tracks.frame, tracks.track, tracks.count, box, radius), score)
    return replace(tracks, source=ints(len(detections) + np.arange(len(made))), made=made, made_from=origin)


@kernel
def _moving_average(frame: IntArray, track: IntArray, count: int, box: FloatArray, radius: int) -> FloatArray:
    """The window shrinks to stay symmetric at ends and gaps, so that steady motion is left as it is."""
    order, starts = grouped(track, count)
    average = np.empty((len(box), 4), np.float64)
    for at, row in enumerate(order):
        reach = min(radius, at - starts[track[row]], starts[track[row] + 1] - 1 - at)
        while frame[order[at + reach]] - frame[order[at - reach]] > 2 * reach:
            reach -= 1
        for side in range(4):
            total = 0.0
            for neighbour in range(at - reach, at + reach + 1):
                total += box[order[neighbour], side]
            average[row, side] = total / (2 * reach + 1)
    return average
