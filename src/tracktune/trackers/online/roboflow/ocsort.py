"""Roboflow's OC-SORT (Cao et al., 2023).

The filter has a box's centre, its area and its aspect, which has no rate. A track's marks are its detections. Keeping
its heading earns a pair more. A track that its prediction does not match is tried again where it was last seen. After
a gap, its filter is run anew along a straight line.
"""

import math
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import FloatArray, IntArray, wide
from tracktune.core.compiled import inner, outlined, viewing
from tracktune.core.nearby import Corners
from tracktune.trackers.online import filter
from tracktune.trackers.online.engine import Engine, looped
from tracktune.trackers.online.filter import RATE, VALUE, Four, four, put
from tracktune.trackers.online.matching import HIGH, UNUSED, Matching, all_pairs, match_best
from tracktune.trackers.online.roboflow.base import (
    Common,
    RoboflowTracker,
    common_settings,
    finish_frame,
    list_overlaps,
    match_by_overlap,
    pair_overlap,
)
from tracktune.trackers.online.roboflow.params import OcSortParams
from tracktune.trackers.online.track_list import (
    Track,
    TrackList,
    add_mark,
    give_id,
    mark,
    mark_count,
    members,
    new_track,
    note_detection,
    unmatched,
)
from tracktune.trackers.online.video import Frame, around, centred
from tracktune.trackers.stream import Footage

BIRTH_VALUE_VARIANCE = (10.0, 10.0, 10.0, 10.0)
BIRTH_RATE_VARIANCE = (10000.0, 10000.0, 10000.0, 0.0)
VALUE_NOISE = (1.0, 1.0, 1.0, 1.0)
RATE_NOISE = (0.01, 0.01, 0.0001, 0.0)
MEASUREMENT_NOISE = (1.0, 1.0, 10.0, 10.0)
TINY = 1e-6


class Settings(NamedTuple):
    """What the step takes."""

    common: Common
    high: float
    """The score that a detection needs to be used."""
    direction_weight: float
    delta_t: int


@inner
def _step(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    slots = members(tracks.active)
    if not len(slots) and not len(frame.detections):
        return
    for place, detection in enumerate(frame.detections):
        matching.tier[place] = HIGH if detection.score >= settings.high else UNUSED
    for slot in slots:
        _predict(tracks.slots[slot], frame)

    _hit(tracks, _match_with_heading(tracks, matching, slots, frame, settings), frame, settings)
    leftover = unmatched(tracks, slots, frame)
    for slot in leftover:
        track = tracks.slots[slot]
        put(track.box, four(mark(tracks, wide(slot), wide(0)).box))
        if track.last == frame.number - 1:
            filter.copy(track.filter, track.saved_filter)
    _hit(tracks, match_by_overlap(tracks, matching, leftover, frame, HIGH, settings.common), frame, settings)

    for place, detection in enumerate(frame.detections):
        if matching.tier[place] == HIGH:
            slot = new_track(tracks, frame, wide(place))
            measurement = _measured(four(detection.centred))
            filter.start(tracks.slots[slot].filter, measurement, BIRTH_VALUE_VARIANCE, BIRTH_RATE_VARIANCE)
            add_mark(tracks, slot, frame, four(detection.box))
    finish_frame(tracks, matching, frame, settings.common, spares_new=True)
    tracks.counts[0].busy_frames += 1


@inner
def _predict(track: Track, frame: Frame) -> None:
    if track.filter[VALUE, 2] + track.filter[RATE, 2] <= 0.0:
        track.filter[RATE, 2] = 0.0
    filter.predict(track.filter, VALUE_NOISE, RATE_NOISE)
    x, y, area, aspect = four(track.filter[VALUE])
    width = math.sqrt(area * aspect)
    put(track.box, around(x, y, width, area / width) if width > 0.0 else (x, y, x, y))
    if track.last < frame.number - 1:
        track.streak = 0


@viewing
def _match_with_heading(
    tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, settings: Settings
) -> IntArray:
    """Even boxes that do not touch have a say, and as many pairs as possible are made before any is dropped."""
    spread = 0.0
    for detection in frame.detections:
        spread = max(spread, abs(settings.direction_weight * detection.score) / 2 + TINY)
    list_overlaps(tracks, matching, slots, frame, HIGH, settings.common)
    all_pairs(matching, slots, frame, HIGH, spread)
    for place, slot in enumerate(slots):
        track = tracks.slots[slot]
        start = _reference(tracks, wide(slot), frame, settings.delta_t)
        for pair in range(matching.starts[place], matching.starts[place + 1]):
            value = pair_overlap(tracks, matching, frame, wide(pair), settings.common)
            if track.has_heading:
                detection = frame.detections[matching.detection[pair]]
                right, down = _direction(start, detection.box)
                angle = math.acos(min(max(track.heading[0, 0] * right + track.heading[0, 1] * down, -1.0), 1.0))
                value += np.float32(settings.direction_weight * detection.score * (0.5 - angle / math.pi))
            matching.value[pair] = value + spread  # now any pair is better than none
    return match_best(matching, tracks, slots)


@viewing
def _reference(tracks: TrackList, slot: int, frame: Frame, delta_t: int) -> FloatArray:
    """The box of the oldest hit of the last `delta_t` frames, or else of the latest. A birth is no hit."""
    hits = min(mark_count(tracks, slot), tracks.slots[slot].marks - 1)
    back = wide(0)
    while back + 1 < hits and mark(tracks, slot, back + 1).frame >= frame.number - delta_t:
        back += 1
    box: FloatArray = mark(tracks, slot, back).box
    return box


@inner
def _direction(start: FloatArray, end: FloatArray) -> tuple[float, float]:
    """Nearly the unit vector from one box's centre to another's."""
    right = (end[0] + end[2]) / 2 - (start[0] + start[2]) / 2
    down = (end[1] + end[3]) / 2 - (start[1] + start[3]) / 2
    length = math.sqrt(right * right + down * down) + TINY
    return right / length, down / length


@inner
def _hit(tracks: TrackList, matched: IntArray, frame: Frame, settings: Settings) -> None:
    for slot in matched:
        track = tracks.slots[slot]
        detection = frame.detections[track.match]
        if track.hits > 1:
            start = _reference(tracks, wide(slot), frame, settings.delta_t)
            track.heading[0, 0], track.heading[0, 1] = _direction(start, detection.box)
            track.has_heading = True
        if frame.number - track.last > 1:
            last_seen = four(mark(tracks, wide(slot), wide(0)).box)
            _replay(track, last_seen, four(detection.box), frame.number - track.last)
        filter.correct(track.filter, _measured(four(detection.centred)), MEASUREMENT_NOISE)
        note_detection(track, frame, detection)
        add_mark(tracks, wide(slot), frame, four(detection.box))
        track.streak += 1
        is_early = tracks.counts[0].busy_frames <= settings.common.streak
        track.is_confirmed = is_early or track.streak >= settings.common.streak
        if track.is_confirmed:
            give_id(tracks, track)


@outlined
def _replay(track: Track, start: Corners, end: Corners, frames: int) -> None:
    """Run the filter, from its prediction for the first missed frame, along the straight line to a box."""
    filter.copy(track.saved_filter, track.filter)
    start_x, start_y, start_width, start_height = _as_filter_has_it(start)
    end_x, end_y, end_width, end_height = _as_filter_has_it(end)
    for elapsed in range(1, frames + 1):
        if elapsed > 1:
            filter.predict(track.filter, VALUE_NOISE, RATE_NOISE)
        share = elapsed / frames
        x = start_x + share * (end_x - start_x)
        y = start_y + share * (end_y - start_y)
        width = start_width + share * (end_width - start_width)
        height = start_height + share * (end_height - start_height)
        filter.correct(track.filter, (x, y, width * height, width / height), MEASUREMENT_NOISE)


@inner
def _measured(centre_and_size: Four) -> Four:
    x, y, width, height = centre_and_size
    return x, y, width * height, width / (height + TINY)


@inner
def _as_filter_has_it(box: Corners) -> Four:
    """The centre and the size, by way of area and aspect."""
    x, y, area, aspect = _measured(centred(box))
    return x, y, math.sqrt(area * aspect), math.sqrt(area / aspect)


_LOOP = looped(_step)


class OcSort(RoboflowTracker):
    """SORT that weighs the direction of motion, and corrects its filter after a gap."""

    Params = OcSortParams

    def engine(self, params: OcSortParams, footage: Footage) -> Engine:
        settings = Settings(
            common=common_settings(params, footage),
            high=params.high_conf_det_threshold,
            direction_weight=params.direction_consistency_weight,
            delta_t=params.delta_t,
        )
        return Engine(_LOOP, settings, marks=max(params.delta_t, 1))
