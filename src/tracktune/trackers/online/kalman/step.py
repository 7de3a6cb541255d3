"""One frame of `kalman`: predict, find the camera's motion, match once, start tracks, and show the confident ones."""

from typing import NamedTuple

from tracktune.core.arrays import NONE, IntArray, wide
from tracktune.core.compiled import inner, outlined
from tracktune.core.nearby import Corners
from tracktune.core.overlaps import iou
from tracktune.trackers.online import filter
from tracktune.trackers.online.filter import VALUE, four
from tracktune.trackers.online.kalman import model
from tracktune.trackers.online.kalman.confidence import find_confidences
from tracktune.trackers.online.kalman.model import Model
from tracktune.trackers.online.matching import HIGH, UNUSED, Matching, match_best, overlapping_pairs
from tracktune.trackers.online.track_list import (
    Track,
    TrackList,
    append,
    clear,
    delete,
    give_id,
    members,
    new_track,
    note_detection,
    show,
)
from tracktune.trackers.online.video import Frame, around
from tracktune.trackers.stages.camera import median

FEWEST_VOTES = 2
"""So many tracks must agree that the camera has moved."""
INSIDE_SHARE = 0.9
"""A prediction is shown only if this much of it lies where detections have been."""


class Settings(NamedTuple):
    """The parameters of the same names, with times in frames."""

    model: Model
    classes_apart: bool
    min_confidence: float
    camera_share: float
    camera_inertia: float
    birth_overlap: float
    memory: float
    show_confidence: float
    first_trust: float
    coast: float
    least_age: float
    """The detections that a track needs before it coasts, besides two for each frame of coasting."""
    smoothing: float


@inner
def step(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    """Track one frame."""
    counts = tracks.counts[0]
    find_confidences(frame.detections, counts, matching.confidence)
    for place in range(len(frame.detections)):
        matching.tier[place] = HIGH if matching.confidence[place] >= settings.min_confidence else UNUSED

    slots = members(tracks.active)
    for axis in range(2):
        counts.pan[axis] *= settings.camera_inertia
    for slot in slots:
        track = tracks.slots[slot]
        if len(frame.warps):
            filter.follow_camera(track.filter, frame.warps[0])
        model.predict(track, settings.model)
        model.shift(track, counts.pan)
    if settings.camera_share > 0.0:
        _follow_common_motion(tracks, matching, frame, settings)

    _list_pairs(tracks, matching, slots, frame, settings)
    for slot in match_best(matching, tracks, slots):
        track = tracks.slots[slot]
        confidence = matching.confidence[track.match]
        model.correct(track, frame.detections[track.match], confidence, settings.model)
        note_detection(track, frame, frame.detections[track.match])
    _start_tracks(tracks, matching, frame, settings)
    _finish_frame(tracks, frame, settings)


@outlined
def _list_pairs(tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, settings: Settings) -> None:
    for pair in range(overlapping_pairs(matching, tracks, slots, frame, HIGH)):
        track = tracks.slots[matching.slot[pair]]
        place = matching.detection[pair]
        if settings.classes_apart and frame.detections[place].category != track.category:
            matching.value[pair] = 0.0
        else:
            matching.value[pair] = model.saving(
                track, frame.detections[place], matching.confidence[place], settings.model
            )


@inner
def _follow_common_motion(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    """Move all tracks by the median of the steps from those just seen to their best detections.

    The camera is expected to go on like that: the step is added to its `pan`.
    """
    clear(tracks.chosen)
    for slot in members(tracks.active):
        if tracks.slots[slot].last == frame.number - 1:
            append(tracks.chosen, slot)
    voters = members(tracks.chosen)
    _list_pairs(tracks, matching, voters, frame, settings)

    steps = matching.scratch
    steps[0, 0] = 0.0  # one vote for no change
    steps[1, 0] = 0.0
    votes = 0
    for place, slot in enumerate(voters):
        best_saving = 0.0
        for pair in range(matching.starts[place], matching.starts[place + 1]):
            if matching.value[pair] > best_saving:
                best_saving = matching.value[pair]
                centred = frame.detections[matching.detection[pair]].centred
                for axis in range(2):
                    steps[axis, votes + 1] = centred[axis] - tracks.slots[slot].filter[VALUE, axis]
        if best_saving > 0.0:
            votes += 1
    if votes < FEWEST_VOTES:
        return
    for axis in range(2):
        steps[axis, 0] = settings.camera_share * median(steps[axis, : votes + 1])
        tracks.counts[0].pan[axis] += steps[axis, 0]
    for slot in members(tracks.active):
        model.shift(tracks.slots[slot], steps[:, 0])


@inner
def _start_tracks(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    """What is there in the first frame is fully trusted, since it has had no time to earn that."""
    for place, detection in enumerate(frame.detections):
        if matching.tier[place] == HIGH and not _is_duplicate(wide(place), matching, frame, settings):
            track = tracks.slots[new_track(tracks, frame, wide(place))]
            model.start(track, detection, matching.confidence[place], settings.model)
            if frame.number > 1:
                track.confidence *= settings.first_trust


@inner
def _is_duplicate(place: int, matching: Matching, frame: Frame, settings: Settings) -> bool:
    """Whether a free detection lies on one that is matched, or on a better free one."""
    detection = frame.detections[place]
    for other_place, other in enumerate(frame.detections):
        if iou(four(detection.box), four(other.box)) > settings.birth_overlap:
            is_rival = not settings.classes_apart or other.category == detection.category
            is_better = other.score > detection.score or (other.score == detection.score and other_place < place)
            if is_rival and (is_better or matching.taken_by[other_place] != NONE):
                return True
    return False


@inner
def _finish_frame(tracks: TrackList, frame: Frame, settings: Settings) -> None:
    """Show the confident tracks, and delete those that have been lost for too long. An id is given at first showing."""
    seen = tracks.counts[0].seen
    for detection in frame.detections:
        for axis in range(2):
            seen[axis] = min(seen[axis], detection.box[axis])
            seen[axis + 2] = max(seen[axis + 2], detection.box[axis + 2])
    slots = members(tracks.active)
    clear(tracks.active)
    for slot in slots:
        track = tracks.slots[slot]
        missed = frame.number - track.last
        if missed > 1 + (settings.memory if track.id else 0.0):
            delete(tracks, wide(slot))
            continue
        append(tracks.active, slot)
        if track.confidence < settings.show_confidence:
            continue
        if missed == 0:
            give_id(tracks, track)
            show(tracks, track, frame, _blended(track, frame, settings.smoothing))
        elif missed <= settings.coast and track.id and track.hits >= settings.least_age + 2 * missed:
            box = around(*four(track.filter[VALUE]))
            if _share_inside(box, four(seen)) > INSIDE_SHARE:
                show(tracks, track, frame, box)


@inner
def _blended(track: Track, frame: Frame, smoothing: float) -> Corners:
    """A box between that of the track's detection and that of its filter."""
    detected = four(frame.detections[track.match].box)
    filtered = around(*four(track.filter[VALUE]))
    left = detected[0] + smoothing * (filtered[0] - detected[0])
    top = detected[1] + smoothing * (filtered[1] - detected[1])
    right = detected[2] + smoothing * (filtered[2] - detected[2])
    bottom = detected[3] + smoothing * (filtered[3] - detected[3])
    return left, top, left + (right - left), top + (bottom - top)  # as they come back from a result file


@inner
def _share_inside(box: Corners, area: Corners) -> float:
    width = max(min(box[2], area[2]) - max(box[0], area[0]), 0.0)
    height = max(min(box[3], area[3]) - max(box[1], area[1]), 0.0)
    return width * height / ((box[2] - box[0]) * (box[3] - box[1]))
