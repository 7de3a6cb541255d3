"""Checks what a plug-in's `update` returns, and makes tracks of it."""

from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, floats, ints, ranks
from tracktune.core.assignment import best_partners
from tracktune.core.errors import TracktuneError
from tracktune.core.indexing import grouped
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection
from tracktune.trackers.plugins.interface import OwnBoxes
from tracktune.trackers.stages.keep import class_vote, count_tracks, finished, keep_limits, running_limits


class PluginError(TracktuneError):
    """A plug-in failed on one setting. A search records that and goes on."""


class Answer(NamedTuple):
    """What `update` returned for one frame, after it has been checked."""

    ids: AnyArray
    boxes: FloatArray | None
    """None if the ids are for the frame's detections."""

    def is_output(self) -> BoolArray:
        """(ids,) whether the box is in a track and has an area."""
        has_track: BoolArray = self.ids >= 0
        if self.boxes is None:
            return has_track
        return has_track & (self.boxes[:, 2] > 0) & (self.boxes[:, 3] > 0)


def checked_answer(returned: Any, detections: int) -> Answer:
    """A copy of what `update` returned for so many detections. Raises a PluginError if that is not sound."""
    if isinstance(returned, OwnBoxes):
        boxes = np.array(returned.boxes, np.float64).reshape(-1, 4)
        ids = np.array(returned.ids, np.int64)
        box_count = len(boxes)
    else:
        boxes = None
        ids = np.array(returned, np.int64)
        box_count = detections
    if ids.shape != (box_count,):
        raise PluginError(f"update returned ids of shape {ids.shape} for {box_count} boxes.")
    if boxes is not None and not np.isfinite(boxes).all():
        raise PluginError("update returned a box that is NaN or infinite.")
    given = [identity for identity in ids.tolist() if identity >= 0]
    if len(set(given)) < len(given):
        raise PluginError(f"id {max(given, key=given.count)} appears twice. Each object may have one box per frame.")
    return Answer(ids, boxes)


def rows_by_frame(selection: Selection) -> list[slice]:
    """The selection's rows in each frame of its sequence."""
    starts = np.searchsorted(selection.frame, np.arange(selection.sequence.length + 1)).tolist()
    return [slice(first, end) for first, end in pairwise(starts)]


def matched_detections(frame: IntArray, box: FloatArray, detection_frame: IntArray, detections: FloatArray) -> IntArray:
    """For each of a plug-in's own (n, 4) boxes, the detection of its frame that it is matched to, or NONE."""
    return best_partners(box_overlaps(frame, box, detection_frame, detections, ANY_OVERLAP), len(detections))


def tracks_of_answers(selection: Selection, answers: list[Answer], online: bool) -> Tracks:
    """The tracks, from an answer for each frame. Online, their ids are the plug-in's own plus 1."""
    # A sequence may have no frames, and `concatenate` needs an array.
    ids = np.concatenate([np.empty(0, np.int64), *(answer.ids for answer in answers)])
    is_output = np.concatenate([np.empty(0, np.bool_), *(answer.is_output() for answer in answers)])
    track = np.full(len(ids), NONE, np.int32)
    track[is_output] = ranks(ids[is_output])
    if all(answer.boxes is None for answer in answers):
        tracks = finished(selection, track, online)
    else:
        rows, detection = _own_boxes(selection, answers, is_output)
        make_tracks = _online_tracks_of_own_boxes if online else _tracks_of_own_boxes
        tracks = make_tracks(selection, rows, track[is_output], detection)
    if not online:
        return tracks
    id_of_track = np.empty(tracks.count, np.int64)
    id_of_track[tracks.track] = ids[is_output] + 1
    return replace(tracks, ids=id_of_track)


def _own_boxes(selection: Selection, answers: list[Answer], is_output: BoolArray) -> tuple[Rows, IntArray]:
    """The boxes that are output, and the number of the detection that each is matched to, or NONE."""
    frame = np.repeat(np.arange(len(answers), dtype=np.int32), [len(answer.ids) for answer in answers])
    boxes = [
        selection.box[rows] if answer.boxes is None else answer.boxes
        for answer, rows in zip(answers, rows_by_frame(selection), strict=True)
    ]
    rows = Rows.of(frame, np.concatenate(boxes))[is_output]
    partner = matched_detections(rows.frame, rows.box, selection.frame, selection.box)
    matched = partner != NONE
    detection = np.full(len(rows), NONE, np.int32)
    detection[matched] = selection.index[partner[matched]]
    return rows, detection


def _tracks_of_own_boxes(selection: Selection, rows: Rows, track: IntArray, detection: IntArray) -> Tracks:
    """Each box borrows its score, class and mask from the detection that it is matched to, if there is one."""
    count = count_tracks(track)
    matched = detection != NONE
    detections = selection.sequence.detections
    limits = keep_limits(track[matched], floats(detections.score[detection[matched]]), count)
    best_score = limits["sigma_h"]
    category = class_vote(track[matched], detections.category[detection[matched]], count)
    if selection.sequence.rules.keeps_classes_apart and not matched.any():
        category[:] = _any_class(selection.sequence)  # without a class, false boxes would go unscored
    return Tracks(
        frame=rows.frame,
        track=track,
        source=ints(len(detections) + np.arange(len(rows))),
        category=category,
        limits=limits,
        made=Rows.of(frame=rows.frame, box=rows.box, score=best_score[track]),
        made_from=detection,
    )


def _online_tracks_of_own_boxes(selection: Selection, rows: Rows, track: IntArray, detection: IntArray) -> Tracks:
    """A box has its track's best score so far, and the class of the track's latest detection."""
    sequence = selection.sequence
    matched = detection != NONE
    score = np.zeros(len(rows))
    score[matched] = sequence.detections.score[detection[matched]]
    limits = running_limits(rows.frame, track, score, matched)
    tracks = Tracks(
        frame=rows.frame,
        track=track,
        source=ints(len(sequence.detections) + np.arange(len(rows))),
        category=np.full(count_tracks(track), _any_class(sequence), np.int32),
        row_limits=limits,
        made=Rows.of(frame=rows.frame, box=rows.box, score=limits["sigma_h"]),
        made_from=detection,
    )
    if not sequence.rules.per_class:
        return tracks
    latest = _latest_detections(track, detection)
    has_class = latest != NONE
    category = tracks.category[track]
    category[has_class] = sequence.detections.category[latest[has_class]]
    return tracks.in_classes(category)


def _latest_detections(track: IntArray, detection: IntArray) -> IntArray:
    """(rows,) each row's detection, or else the last that its track had before it, or else NONE."""
    order, starts = grouped(track, count_tracks(track))
    place_if_matched = np.where(detection[order] != NONE, np.arange(len(order)), NONE)
    latest_place = np.maximum.accumulate(place_if_matched)
    is_of_own_track = latest_place >= starts[track[order]]
    latest = np.empty(len(order), np.int32)
    latest[order] = np.where(is_of_own_track, detection[order][latest_place], NONE)
    return latest


def _any_class(sequence: Sequence) -> int:
    if len(sequence.detections):
        return int(sequence.detections.category[0])
    return sequence.truth.classes[0] if sequence.truth else NONE
