"""Ultralytics' TrackTrack without ReID (Shim et al., 2025). It has BoT-SORT's filter.

Strong detections, weak ones and those that NMS removed meet the tracks in one matching, of mutual best choices. The
cost has the overlap, the score and the direction of each corner. No track is born on top of another.
"""

import math
from typing import NamedTuple

from tracktune.core.arrays import NONE, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, viewing
from tracktune.trackers.online.engine import Engine, looped
from tracktune.trackers.online.filter import four, put
from tracktune.trackers.online.matching import HIGH, LOW, SPARE, UNUSED, Matching, match_mutual, overlapping_pairs
from tracktune.trackers.online.track_list import (
    TrackList,
    add_mark,
    append,
    clear,
    mark,
    mark_count,
    members,
    note_detection,
)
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
)
from tracktune.trackers.online.ultralytics.params import TrackTrackParams
from tracktune.trackers.online.video import Detection, Frame
from tracktune.trackers.stream import Footage

LEAST_IOU = f32(0.1)
"""A pair must overlap by more than this."""
HEADING_FRAMES = 3
LEAST_DOUBT = 0.05


class Settings(NamedTuple):
    """What the step takes. The names are those of the parameters."""

    common: Common
    lost_match_thr: float
    conf_weight: f32
    angle_weight: float
    penalty_p: f32
    penalty_q: f32
    reduce_step: float
    tai_thr: f32
    min_track_len: int


@inner
def _step(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    common = settings.common
    for place, detection in enumerate(frame.detections):
        if detection.row == NONE:
            matching.tier[place] = SPARE if detection.score > common.high else UNUSED
        else:
            matching.tier[place] = tier_of(detection.score, common)
    for among in (tracks.active, tracks.lost):
        for slot in members(among):
            track = tracks.slots[slot]
            motion.follow_camera(track, frame)
            if track.is_lost or not track.is_confirmed:
                motion.stop_growing(track, common.has_aspect)
            motion.predict(track, common.has_aspect)

    _associate(tracks, matching, gather_pool(tracks), frame, HIGH | LOW | SPARE, common.match, settings)
    _associate(tracks, matching, unconfirmed(tracks), frame, HIGH, common.match, settings)
    if settings.lost_match_thr > 0.0:
        _associate(tracks, matching, _still_lost(tracks, frame), frame, HIGH, settings.lost_match_thr, settings)
    _move_unconfirmed_to_the_end(tracks, matching, frame)
    _start_tracks(tracks, matching, frame, settings)
    finish_frame(tracks, matching, frame, common)


@inner
def _associate(
    tracks: TrackList, matching: Matching, slots: IntArray, frame: Frame, tiers: int, limit: float, settings: Settings
) -> None:
    for pair in range(overlapping_pairs(matching, tracks, slots, frame, tiers)):
        detection = matching.detection[pair]
        cost = _cost(tracks, wide(matching.slot[pair]), frame.detections[detection], frame, limit, settings)
        if matching.tier[detection] != HIGH:
            cost += settings.penalty_p if matching.tier[detection] == LOW else settings.penalty_q
        matching.value[pair] = -cost
    for slot in match_mutual(matching, tracks, slots, -limit, settings.reduce_step):
        _hit(tracks, wide(slot), frame, settings)


@inner
def _cost(tracks: TrackList, slot: int, detection: Detection, frame: Frame, limit: float, settings: Settings) -> f32:
    """Exact where it is below the limit."""
    track = tracks.slots[slot]
    overlap = iou(four(track.box), four(detection.box))
    if overlap <= LEAST_IOU:
        return f32(1)
    tops = (f32(track.box[1]), f32(detection.box[1]))
    bottoms = (f32(track.box[3]), f32(detection.box[3]))
    height_overlap = (min(bottoms) - max(tops)) / (max(bottoms) - min(tops) + f32(1e-9))
    expected_score = f32(track.score) + (f32(track.score) - f32(track.previous_score))
    cost = f32(1) - height_overlap * overlap + settings.conf_weight * abs(expected_score - f32(detection.score))
    if cost >= f32(limit):
        return cost

    start = mark(tracks, slot, max(_marked_on(tracks, slot, frame.number - HEADING_FRAMES), 0)).box
    angles = 0.0
    for corner in range(4):
        right, down = _direction(start, detection.box, corner)
        cosine = track.heading[corner, 0] * right + track.heading[corner, 1] * down
        angles += math.acos(min(max(cosine, -1.0), 1.0))
    return f32(cost + settings.angle_weight * (angles / (4 * math.pi) * detection.score))


@inner
def _hit(tracks: TrackList, slot: int, frame: Frame, settings: Settings) -> None:
    """A lost track that is recovered keeps its heading, and marks its own box and not the detection's."""
    track = tracks.slots[slot]
    detection = frame.detections[track.match]
    doubt = max(1.0 - detection.score, LEAST_DOUBT)
    motion.correct(track, four(detection.centred), settings.common.has_aspect, doubt)
    note_detection(track, frame, detection)
    if track.is_lost:
        add_mark(tracks, slot, frame, motion.exact_box(track))
        return

    for corner in range(4):
        track.heading[corner, 0] = 0.0
        track.heading[corner, 1] = 0.0
    for back in range(min(mark_count(tracks, slot), HEADING_FRAMES)):
        earlier = mark(tracks, slot, back)
        age = frame.number - earlier.frame
        if age <= HEADING_FRAMES:
            weight = 1 / (age * HEADING_FRAMES)
            for corner in range(4):
                right, down = _direction(earlier.box, detection.box, corner)
                track.heading[corner, 0] += weight * right
                track.heading[corner, 1] += weight * down
    add_mark(tracks, slot, frame, four(detection.box))
    if track.hits >= settings.min_track_len:
        track.is_confirmed = True


@inner
def _marked_on(tracks: TrackList, slot: int, frame_number: int) -> int:
    """How far back the track's mark of that frame is, or NONE."""
    for back in range(mark_count(tracks, slot)):
        if mark(tracks, slot, back).frame == frame_number:
            return back
    return NONE


@inner
def _direction(start: FloatArray, end: FloatArray, corner: int) -> tuple[float, float]:
    """Nearly the unit vector from a corner of one box to the same corner of another."""
    side = 0 if corner < 2 else 2
    edge = 1 if corner % 2 == 0 else 3
    right = end[side] - start[side]
    down = end[edge] - start[edge]
    scale = 1.0 / (math.sqrt(right * right + down * down) + 1e-5)
    return right * scale, down * scale


@viewing
def _still_lost(tracks: TrackList, frame: Frame) -> IntArray:
    """Without those that expired in the frame before."""
    clear(tracks.chosen)
    for slot in members(tracks.lost):
        track = tracks.slots[slot]
        if track.last != frame.number and track.expired_in != frame.number - 1:
            append(tracks.chosen, slot)
    return members(tracks.chosen)


@inner
def _move_unconfirmed_to_the_end(tracks: TrackList, matching: Matching, frame: Frame) -> None:
    """Those that were hit, in the order of matching."""
    slots = members(tracks.active)
    clear(tracks.active)
    for slot in slots:
        if tracks.slots[slot].is_confirmed or tracks.slots[slot].last != frame.number:
            append(tracks.active, slot)
    for slot in members(matching.matched):
        if not tracks.slots[slot].is_confirmed:
            append(tracks.active, slot)


@inner
def _start_tracks(tracks: TrackList, matching: Matching, frame: Frame, settings: Settings) -> None:
    """From the high detections that are left, but not on a track that was hit, nor on a better candidate."""
    detections = frame.detections
    clear(tracks.chosen)  # of detections, here
    for place, detection in enumerate(detections):
        is_strong = matching.tier[place] == HIGH and detection.score > settings.common.new
        if is_strong and not _is_on_a_hit_track(detection, tracks, matching, settings.tai_thr):
            append(tracks.chosen, wide(place))
    candidates = members(tracks.chosen)

    # The candidates are in the order of falling score. Among equal scores, the later one is the better.
    first = 0
    while first < len(candidates):
        end = first + 1
        while end < len(candidates) and detections[candidates[end]].score == detections[candidates[first]].score:
            end += 1
        for better in candidates[first:end][::-1]:
            if matching.tier[better] == HIGH:
                for other in candidates[first:]:
                    overlap = iou(four(detections[better].box), four(detections[other].box))
                    if other != better and overlap > settings.tai_thr:
                        matching.tier[other] = UNUSED
        first = end

    for place in candidates:
        if matching.tier[place] == HIGH:
            slot = start_track(tracks, frame, wide(place), settings.min_track_len <= 1, settings.common)
            # If the next detection is the very same box, the direction to it consists of rounding errors alone.
            put(mark(tracks, slot, wide(0)).box, motion.exact_box(tracks.slots[slot]))


@inner
def _is_on_a_hit_track(detection: Detection, tracks: TrackList, matching: Matching, most_overlap: f32) -> bool:
    for slot in members(matching.matched):
        track = tracks.slots[slot]
        if not track.is_lost and iou(four(track.box), four(detection.box)) > most_overlap:
            return True
    return False


_LOOP = looped(_step)


class TrackTrack(UltralyticsTracker):
    """The tracker that `model.track()` uses unless it is given another."""

    Params = TrackTrackParams
    without_frames = WITHOUT_CAMERA
    uses_second_detections = True

    def engine(self, params: TrackTrackParams, footage: Footage) -> Engine:
        settings = Settings(
            common=common_settings(params, footage, has_aspect=False),
            lost_match_thr=params.lost_match_thr,
            conf_weight=f32(params.conf_weight),
            angle_weight=params.angle_weight,
            penalty_p=f32(params.penalty_p),
            penalty_q=f32(params.penalty_q),
            reduce_step=params.reduce_step,
            tai_thr=f32(params.tai_thr),
            min_track_len=params.min_track_len,
        )
        return Engine(_LOOP, settings, marks=HEADING_FRAMES)
