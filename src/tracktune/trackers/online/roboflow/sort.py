"""Roboflow's SORT (Bewley et al., 2016) and ByteTrack (Zhang et al., 2022). The filter has a box's four sides.

ByteTrack is the same step, with a tier of low detections and with a streak that a miss ends.
"""

import math
from typing import NamedTuple

from tracktune.core.arrays import IntArray, wide
from tracktune.core.compiled import inner
from tracktune.trackers.online import filter
from tracktune.trackers.online.engine import Engine, looped
from tracktune.trackers.online.filter import VALUE, four, put
from tracktune.trackers.online.matching import HIGH, LOW, Matching
from tracktune.trackers.online.roboflow.base import (
    Common,
    RoboflowTracker,
    common_settings,
    finish_frame,
    match_by_overlap,
)
from tracktune.trackers.online.roboflow.params import ByteTrackParams, SortParams
from tracktune.trackers.online.track_list import TrackList, give_id, members, new_track, note_detection, unmatched
from tracktune.trackers.online.video import Frame
from tracktune.trackers.stream import Footage

BIRTH_VARIANCE = (1.0, 1.0, 1.0, 1.0)
PROCESS_NOISE = (0.01, 0.01, 0.01, 0.01)
MEASUREMENT_NOISE = (0.1, 0.1, 0.1, 0.1)


class Settings(NamedTuple):
    """What the step takes."""

    common: Common
    high: float
    """The score of a high detection. All others are low."""
    activation: float
    """The score that a high detection needs to start a track."""
    miss_ends_streak: bool


@inner
def _step(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    common = settings.common
    for place, detection in enumerate(frame.detections):
        matching.tier[place] = HIGH if detection.score >= settings.high else LOW
    slots = members(tracks.active)
    for slot in slots:
        track = tracks.slots[slot]
        filter.predict(track.filter, PROCESS_NOISE, PROCESS_NOISE)
        put(track.box, four(track.filter[VALUE]))
        if settings.miss_ends_streak and track.last < frame.number - 1:
            track.streak = 0

    _associate(tracks, matching, slots, frame, HIGH, common)
    if settings.high > -math.inf:
        _associate(tracks, matching, unmatched(tracks, slots, frame), frame, LOW, common)
    for place, detection in enumerate(frame.detections):
        if matching.tier[place] == HIGH and detection.score >= settings.activation:
            track = tracks.slots[new_track(tracks, frame, wide(place))]
            filter.start(track.filter, four(detection.box), BIRTH_VARIANCE, BIRTH_VARIANCE)
            track.streak = 1
    finish_frame(tracks, matching, frame, common, spares_new=False)


@inner
def _associate(tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, tier: int, common: Common) -> None:
    for slot in match_by_overlap(tracks, matching, slots, frame, tier, common):
        track = tracks.slots[slot]
        detection = frame.detections[track.match]
        filter.correct(track.filter, four(detection.box), MEASUREMENT_NOISE)
        note_detection(track, frame, detection)
        track.streak += 1
        if track.streak >= common.streak:
            track.is_confirmed = True
            give_id(tracks, track)


_LOOP = looped(_step)


class Sort(RoboflowTracker):
    """A filter for each track, and one matching by overlap."""

    Params = SortParams

    def engine(self, params: SortParams, footage: Footage) -> Engine:
        settings = Settings(
            common=common_settings(params, footage),
            high=-math.inf,
            activation=params.track_activation_threshold,
            miss_ends_streak=False,
        )
        return Engine(_LOOP, settings, marks=1)


class ByteTrack(RoboflowTracker):
    """SORT with a second matching, for the detections with low scores."""

    Params = ByteTrackParams

    def engine(self, params: ByteTrackParams, footage: Footage) -> Engine:
        settings = Settings(
            common=common_settings(params, footage),
            high=params.high_conf_det_threshold,
            activation=params.track_activation_threshold,
            miss_ends_streak=True,
        )
        return Engine(_LOOP, settings, marks=1)
