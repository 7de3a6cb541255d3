"""What Roboflow's three trackers have in common.

They keep all tracks in one list, in the order of birth, and never look at classes. Their output is the detections' own
boxes. A track's `streak` is the count that `minimum_consecutive_frames` is compared with.
"""

import math
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, IntArray, wide
from tracktune.core.compiled import inner, viewing
from tracktune.core.overlaps import iou
from tracktune.trackers.online.filter import four
from tracktune.trackers.online.matching import Matching, all_pairs, match_best, overlapping_pairs
from tracktune.trackers.online.roboflow.params import RoboflowParams
from tracktune.trackers.online.track_list import TrackList, append, clear, delete, members, show
from tracktune.trackers.online.tracker import StepTracker
from tracktune.trackers.online.video import Frame
from tracktune.trackers.params import MAX_INTEGER
from tracktune.trackers.stream import USUAL_RATE, Footage


class Common(NamedTuple):
    """The settings that all three have."""

    buffer: int
    """The most frames in a row that a track may miss."""
    streak: int
    """The streak at which a track is shown."""
    least_iou: np.float32


def common_settings(params: RoboflowParams, footage: Footage) -> Common:
    """From the constructor's arguments. The buffer is in thirtieths of a second there."""
    rate = params.frame_rate or footage.rate or USUAL_RATE
    buffer = math.ceil(min(rate / USUAL_RATE * params.lost_track_buffer, MAX_INTEGER))
    return Common(
        buffer=buffer, streak=params.minimum_consecutive_frames, least_iou=np.float32(params.minimum_iou_threshold)
    )


class RoboflowTracker(StepTracker):
    """Its ids are the library's plus 1, since those count from 0."""

    shows_detections = True

    def longest_gap(self, params: RoboflowParams) -> int | None:
        return params.interpolate


@inner
def pair_overlap(tracks: TrackList, matching: Matching, frame: Frame, pair: int, common: Common) -> np.float32:
    """A pair's IoU. If that is too low, the pair still has its say in the matching, and is then dropped."""
    track = tracks.slots[matching.slot[pair]]
    overlap = np.float32(iou(four(track.box), four(frame.detections[matching.detection[pair]].box)))
    matching.is_allowed[pair] = overlap >= common.least_iou
    return overlap


@inner
def list_overlaps(
    tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, tier: int, common: Common
) -> None:
    """List the pairs that overlap, with their IoU."""
    for pair in range(overlapping_pairs(matching, tracks, slots, frame, tier)):
        matching.value[pair] = pair_overlap(tracks, matching, frame, pair, common)


@viewing
def match_by_overlap(
    tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, tier: int, common: Common
) -> IntArray:
    """The slots that get a detection in the matching with the greatest total IoU."""
    list_overlaps(tracks, matching, slots, frame, tier, common)
    if common.least_iou <= 0.0:  # boxes that do not touch may match too
        for pair in range(all_pairs(matching, slots, frame, tier, 0.0)):
            matching.value[pair] = pair_overlap(tracks, matching, frame, pair, common) + 1.0
    return match_best(matching, tracks, slots)


@inner
def finish_frame(tracks: TrackList, matching: Matching, frame: Frame, common: Common, spares_new: bool) -> None:
    """Show the detections whose tracks are confirmed, and delete the tracks that have missed too many frames.

    A track without an id whose streak is too short goes with its first miss, unless the tracker `spares_new` ones.
    """
    for place, detection in enumerate(frame.detections):
        slot = matching.taken_by[place]
        if slot != NONE and tracks.slots[slot].is_confirmed:
            show(tracks, tracks.slots[slot], frame, four(detection.box))
    slots = members(tracks.active)
    clear(tracks.active)
    for slot in slots:
        track = tracks.slots[slot]
        is_new = track.id == 0 and track.streak < common.streak
        most_misses = 0 if is_new and not spares_new else common.buffer
        if frame.number - track.last > most_misses:
            delete(tracks, wide(slot))
        else:
            append(tracks.active, slot)
