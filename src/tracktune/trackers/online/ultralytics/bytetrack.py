"""Ultralytics' ByteTrack (Zhang et al., 2022) and BoT-SORT without ReID (Aharon et al., 2022).

BoT-SORT is the same step, with the width in its filter and with the camera's motion.
"""

from typing import NamedTuple

from tracktune.core.arrays import IntArray, wide
from tracktune.core.compiled import inner, viewing
from tracktune.trackers.online.engine import Engine, looped
from tracktune.trackers.online.filter import four
from tracktune.trackers.online.matching import HIGH, LOW, UNUSED, Matching, match_best, overlapping_pairs
from tracktune.trackers.online.track_list import Track, TrackList, members, note_detection
from tracktune.trackers.online.ultralytics import motion
from tracktune.trackers.online.ultralytics.base import WITHOUT_CAMERA, UltralyticsTracker, common_settings
from tracktune.trackers.online.ultralytics.detections import f32, iou
from tracktune.trackers.online.ultralytics.life import (
    Common,
    finish_frame,
    gather_pool,
    start_track,
    tier_of,
    unconfirmed,
    unmatched_of,
)
from tracktune.trackers.online.ultralytics.params import BotSortParams, ByteTrackParams
from tracktune.trackers.online.video import Detection, Frame
from tracktune.trackers.stream import Footage

LOW_LIMIT = 0.5
"""The highest cost of a match with a low detection."""
UNCONFIRMED_LIMIT = 0.7
"""That of a match which confirms a track."""
AT_THE_LIMIT = 1e-12
"""The value of a pair whose cost is just the limit. It is still taken."""


class Stage(NamedTuple):
    """One matching of a frame."""

    tier: int
    fuses_score: bool
    limit: float


class Settings(NamedTuple):
    """What the step takes."""

    common: Common
    first: Stage
    weak: Stage
    confirming: Stage


@inner
def _step(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    common = settings.common
    pool = begin(tracks, matching, frame, common)
    for slot in members(tracks.active):
        motion.follow_camera(tracks.slots[slot], frame)
    for slot in members(tracks.lost):
        motion.follow_camera(tracks.slots[slot], frame)

    _associate(tracks, matching, pool, frame, settings.first, common)
    _associate(tracks, matching, unmatched_of(tracks, tracks.active, frame), frame, settings.weak, common)
    _associate(tracks, matching, unconfirmed(tracks), frame, settings.confirming, common)
    start_tracks(tracks, matching, frame, common)
    finish_frame(tracks, matching, frame, common)


@viewing
def begin(tracks: TrackList, matching: Matching, frame: Frame, common: Common) -> IntArray:
    """Sort the detections into tiers, and predict the pool, which is returned. Unconfirmed tracks stay put."""
    for place, detection in enumerate(frame.detections):
        has_area = min(detection.centred[2], detection.centred[3]) > 0.0
        matching.tier[place] = tier_of(detection.score, common) if has_area else UNUSED
    pool = gather_pool(tracks)
    for slot in pool:
        track = tracks.slots[slot]
        if track.is_lost:
            motion.stop_growing(track, common.has_aspect)
        motion.predict(track, common.has_aspect)
    return pool


@inner
def overlap_cost(track: Track, detection: Detection, stage: Stage) -> f32:
    """1 less the overlap, which may first be multiplied by the score."""
    distance = f32(1) - iou(four(track.box), four(detection.box))
    if stage.fuses_score:
        return f32(1) - (f32(1) - distance) * f32(detection.score)
    return distance


@inner
def saving(cost: f32, stage: Stage) -> float:
    """A pair's value. Leaving its track and its detection alone costs the limit."""
    return stage.limit - float(cost) + AT_THE_LIMIT


@inner
def hit(track: Track, frame: Frame, common: Common) -> None:
    """Give a track the detection that it is matched to."""
    detection = frame.detections[track.match]
    motion.correct(track, four(detection.centred), common.has_aspect, 1.0)
    note_detection(track, frame, detection)
    track.is_confirmed = True


@inner
def start_tracks(tracks: TrackList, matching: Matching, frame: Frame, common: Common) -> None:
    """From the high detections that are left. Only those of the first frame are confirmed at once."""
    for detection in range(len(frame.detections)):
        if matching.tier[detection] == HIGH and frame.detections[detection].score >= common.new:
            start_track(tracks, frame, wide(detection), frame.number == 1, common)


@inner
def _associate(
    tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, stage: Stage, common: Common
) -> None:
    for pair in range(overlapping_pairs(matching, tracks, slots, frame, stage.tier)):
        cost = overlap_cost(tracks.slots[matching.slot[pair]], frame.detections[matching.detection[pair]], stage)
        matching.value[pair] = saving(cost, stage)
    for slot in match_best(matching, tracks, slots):
        hit(tracks.slots[slot], frame, common)


def settings_of(params: ByteTrackParams, footage: Footage, has_aspect: bool) -> Settings:
    """The three stages, and the rest."""
    return Settings(
        common=common_settings(params, footage, has_aspect),
        first=Stage(tier=HIGH, fuses_score=params.fuse_score, limit=params.match_thresh),
        weak=Stage(tier=LOW, fuses_score=False, limit=LOW_LIMIT),
        confirming=Stage(tier=HIGH, fuses_score=params.fuse_score, limit=UNCONFIRMED_LIMIT),
    )


_LOOP = looped(_step)


class ByteTrack(UltralyticsTracker):
    """Tracks take strong detections first, and then weak ones."""

    Params = ByteTrackParams

    def engine(self, params: ByteTrackParams, footage: Footage) -> Engine:
        return Engine(_LOOP, settings_of(params, footage, has_aspect=True), marks=1)


class BotSort(UltralyticsTracker):
    """ByteTrack that filters the width, and follows the camera."""

    Params = BotSortParams
    without_frames = WITHOUT_CAMERA

    def engine(self, params: BotSortParams, footage: Footage) -> Engine:
        return Engine(_LOOP, settings_of(params, footage, has_aspect=False), marks=1)
