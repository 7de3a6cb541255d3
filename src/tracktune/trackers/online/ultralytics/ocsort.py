"""Ultralytics' OC-SORT: its ByteTrack, with ideas of Cao et al. (2023). Costs and headings are in float32.

A track's marks are its observations. Turning away from its heading costs more. A track that its prediction does not
match is tried again where it was last seen, and if it was lost, its filter is then run anew across the gap.
"""

import math
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import FloatArray, IntArray, wide
from tracktune.core.compiled import inner, outlined, viewing
from tracktune.trackers.online import filter
from tracktune.trackers.online.engine import Engine, looped
from tracktune.trackers.online.filter import Four, four, put
from tracktune.trackers.online.matching import Matching, match_best, overlapping_pairs
from tracktune.trackers.online.track_list import Track, TrackList, add_mark, mark, mark_count, members
from tracktune.trackers.online.ultralytics import bytetrack, motion
from tracktune.trackers.online.ultralytics.base import UltralyticsTracker
from tracktune.trackers.online.ultralytics.bytetrack import Stage, overlap_cost, saving
from tracktune.trackers.online.ultralytics.detections import f32
from tracktune.trackers.online.ultralytics.life import finish_frame, unconfirmed, unmatched_of
from tracktune.trackers.online.ultralytics.params import OcSortParams
from tracktune.trackers.online.video import Frame
from tracktune.trackers.stream import Footage

SHORTEST_MOVE = f32(1e-6)


class Settings(NamedTuple):
    """What the step takes."""

    byte: bytetrack.Settings
    delta_t: int
    inertia: f32
    use_byte: bool


@inner
def _step(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    byte = settings.byte
    pool = bytetrack.begin(tracks, matching, frame, byte.common)
    _hit(tracks, _match(tracks, matching, pool, frame, byte.first, settings.inertia), frame, settings)

    for among in (tracks.active, tracks.lost):
        slots = unmatched_of(tracks, among, frame)
        for slot in slots:
            last_seen = mark(tracks, wide(slot), wide(0)).box
            if last_seen[0] >= 0.0:
                put(tracks.slots[slot].box, four(last_seen))
        matched = _match(tracks, matching, slots, frame, byte.first, f32(0))
        for slot in slots:
            motion.place_box(tracks.slots[slot], byte.common.has_aspect)
        for slot in matched:
            if tracks.slots[slot].is_lost:
                _replay_gap(tracks, wide(slot), frame, byte.common.has_aspect)
        _hit(tracks, matched, frame, settings)

    if settings.use_byte:
        slots = unmatched_of(tracks, tracks.active, frame)
        _hit(tracks, _match(tracks, matching, slots, frame, byte.weak, f32(0)), frame, settings)
    slots = unconfirmed(tracks)
    _hit(tracks, _match(tracks, matching, slots, frame, byte.confirming, settings.inertia), frame, settings)
    bytetrack.start_tracks(tracks, matching, frame, byte.common)
    finish_frame(tracks, matching, frame, byte.common)
    for slot in members(tracks.active):
        filter.copy(tracks.slots[slot].filter, tracks.slots[slot].saved_filter)


@viewing
def _match(
    tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, stage: Stage, inertia: f32
) -> IntArray:
    for pair in range(overlapping_pairs(matching, tracks, slots, frame, stage.tier)):
        slot = wide(matching.slot[pair])
        detection = frame.detections[matching.detection[pair]]
        cost = overlap_cost(tracks.slots[slot], detection, stage)
        if inertia > 0 and cost <= stage.limit:
            cost += inertia * _turn(tracks.slots[slot], mark(tracks, slot, wide(0)).box, detection.box)
        matching.value[pair] = saving(cost, stage)
    return match_best(matching, tracks, slots)


@inner
def _turn(track: Track, last_seen: FloatArray, box: FloatArray) -> f32:
    """The angle between the track's heading and the way to a box, in half turns."""
    right, down, length = _move(last_seen, box)
    if not track.has_heading or length <= SHORTEST_MOVE or last_seen[0] < 0.0:
        return f32(0)
    cosine = right / length * f32(track.heading[0, 0]) + down / length * f32(track.heading[0, 1])
    return f32(math.acos(min(max(cosine, f32(-1)), f32(1)))) / f32(math.pi)


@inner
def _move(start: FloatArray, end: FloatArray) -> tuple[f32, f32, f32]:
    """From one box's centre to another's: rightwards, downwards, and in all."""
    right = (f32(end[0]) + f32(end[2])) / f32(2) - (f32(start[0]) + f32(start[2])) / f32(2)
    down = (f32(end[1]) + f32(end[3])) / f32(2) - (f32(start[1]) + f32(start[3])) / f32(2)
    return right, down, np.sqrt(right * right + down * down)


@inner
def _hit(tracks: TrackList, matched: IntArray, frame: Frame, settings: Settings) -> None:
    for slot in matched:
        track = tracks.slots[slot]
        bytetrack.hit(track, frame, settings.byte.common)
        box = frame.detections[track.match].box
        # The heading starts at the latest observation that is `delta_t` frames old, or else at the earliest.
        back = wide(0)
        oldest = mark_count(tracks, wide(slot)) - 1
        while back < oldest and mark(tracks, wide(slot), back).frame > frame.number - settings.delta_t:
            back += 1
        right, down, length = _move(mark(tracks, wide(slot), back).box, box)
        track.has_heading = True
        track.heading[0, 0] = right / length if length >= SHORTEST_MOVE else f32(0)
        track.heading[0, 1] = down / length if length >= SHORTEST_MOVE else f32(0)
        add_mark(tracks, wide(slot), frame, four(box))


@inner
def _replay_gap(tracks: TrackList, slot: int, frame: Frame, has_aspect: bool) -> None:
    track = tracks.slots[slot]
    last_seen = four(mark(tracks, slot, wide(0)).box)
    _replay(track, last_seen, four(frame.detections[track.match].box), frame.number - track.last, has_aspect)


@outlined
def _replay(track: Track, start: Four, end: Four, frames: int, has_aspect: bool) -> None:
    """Run the filter from its last hit along the straight line to a box, up to the prediction for that."""
    filter.copy(track.saved_filter, track.filter)
    for elapsed in range(1, frames):
        of_start = f32(1 - elapsed / frames)
        of_end = f32(elapsed / frames)
        left = of_start * f32(start[0]) + of_end * f32(end[0])
        top = of_start * f32(start[1]) + of_end * f32(end[1])
        width = of_start * f32(start[2]) + of_end * f32(end[2]) - left
        height = of_start * f32(start[3]) + of_end * f32(end[3]) - top
        x = left + width / f32(2)
        y = top + height / f32(2)
        motion.predict(track, has_aspect)
        motion.correct(track, (np.float64(x), np.float64(y), np.float64(width), np.float64(height)), has_aspect, 1.0)
    motion.predict(track, has_aspect)


_LOOP = looped(_step)


class OcSort(UltralyticsTracker):
    """ByteTrack that trusts what it has observed more than what it predicts."""

    Params = OcSortParams

    def engine(self, params: OcSortParams, footage: Footage) -> Engine:
        settings = Settings(
            byte=bytetrack.settings_of(params, footage, has_aspect=True),
            delta_t=params.delta_t,
            inertia=f32(params.inertia),
            use_byte=params.use_byte,
        )
        return Engine(_LOOP, settings, marks=params.delta_t)
