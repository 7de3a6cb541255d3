"""The life of a track in all of Ultralytics' trackers: birth, loss, recovery, removal and output.

`active` has the tracks that were matched or born in the frame before, confirmed or not. `lost` has the other ones.
A track's `is_lost` says which list it was in as the frame began.

The library keeps a *removal log* of the last 1,000 ids that it has given up, and deletes a lost track whose id was in
it before this frame. So an expired track lasts one frame more, and if it is recovered in that frame, it goes as soon as
it is lost again. Only a track's latest place in the log matters, so the log itself is just a count.
"""

from typing import NamedTuple

from tracktune.core.arrays import IntArray, wide
from tracktune.core.compiled import inner, viewing
from tracktune.trackers.online.filter import four
from tracktune.trackers.online.matching import HIGH, LOW, UNUSED, Matching
from tracktune.trackers.online.track_list import (
    TrackList,
    add_mark,
    append,
    clear,
    delete,
    give_id,
    members,
    new_track,
    show,
)
from tracktune.trackers.online.ultralytics import motion
from tracktune.trackers.online.ultralytics.detections import clipped, f32, iou
from tracktune.trackers.online.video import Frame

LOG_LENGTH = 1000
DUPLICATE_DISTANCE = f32(0.15)


class Common(NamedTuple):
    """The settings that all four trackers have. Scores are compared with thresholds that are rounded to float32."""

    high: f32
    low: f32
    new: f32
    buffer: int
    match: float
    has_aspect: bool
    """Whether the filter has the aspect, and not the width."""
    width: float
    """Of the image."""
    height: float


@inner
def tier_of(score: float, common: Common) -> int:
    """HIGH, LOW or UNUSED."""
    if score >= common.high:
        return HIGH
    return LOW if score > common.low else UNUSED


@viewing
def gather_pool(tracks: TrackList) -> IntArray:
    """The tracks that get the first choice: the confirmed active ones, and then the lost."""
    clear(tracks.pool)
    for slot in members(tracks.active):
        if tracks.slots[slot].is_confirmed:
            append(tracks.pool, slot)
    for slot in members(tracks.lost):
        append(tracks.pool, slot)
    return members(tracks.pool)


@viewing
def unconfirmed(tracks: TrackList) -> IntArray:
    """The active tracks that are not in the pool. The answer lies in `tracks.chosen`."""
    clear(tracks.chosen)
    for slot in members(tracks.active):
        if not tracks.slots[slot].is_confirmed:
            append(tracks.chosen, slot)
    return members(tracks.chosen)


@viewing
def unmatched_of(tracks: TrackList, among: IntArray, frame: Frame) -> IntArray:
    """The confirmed tracks of one list that are still without a detection. The answer lies in `tracks.chosen`."""
    clear(tracks.chosen)
    for slot in members(among):
        if tracks.slots[slot].is_confirmed and tracks.slots[slot].last != frame.number:
            append(tracks.chosen, slot)
    return members(tracks.chosen)


@inner
def start_track(tracks: TrackList, frame: Frame, detection: int, is_confirmed: bool, common: Common) -> int:
    """The slot of a new track. It uses up an id even if it is never shown, and its first mark is its own box."""
    slot = new_track(tracks, frame, detection)
    track = tracks.slots[slot]
    give_id(tracks, track)
    track.is_confirmed = is_confirmed
    motion.start(track, four(frame.detections[detection].centred), common.has_aspect)
    add_mark(tracks, slot, frame, four(track.box))
    return slot


@inner
def finish_frame(tracks: TrackList, matching: Matching, frame: Frame, common: Common) -> None:
    """Move each track to its list, delete those that are to go, and show the filters' boxes."""
    logged_before = tracks.counts[0].logged
    newly_lost = _keep_matched_active(tracks, frame)
    _renew_lost(tracks, newly_lost, frame, common.buffer, logged_before)
    for slot in members(matching.matched):
        if tracks.slots[slot].is_lost:
            tracks.slots[slot].is_lost = False
            append(tracks.active, slot)
    if _mark_duplicates(tracks):
        _delete_duplicates(tracks, tracks.active)
        _delete_duplicates(tracks, tracks.lost)
    for slot in members(tracks.active):
        track = tracks.slots[slot]
        if track.is_confirmed or track.first == 1:
            show(tracks, track, frame, clipped(four(track.box), common.width, common.height))


@viewing
def _keep_matched_active(tracks: TrackList, frame: Frame) -> IntArray:
    """An unconfirmed track without a detection is deleted. The confirmed ones without are returned."""
    clear(tracks.chosen)
    slots = members(tracks.active)
    clear(tracks.active)
    for slot in slots:
        track = tracks.slots[slot]
        if track.last == frame.number:
            append(tracks.active, slot)
        elif track.is_confirmed:
            append(tracks.chosen, slot)
        else:
            tracks.counts[0].logged += 1
            delete(tracks, slot)
    return members(tracks.chosen)


@inner
def _renew_lost(tracks: TrackList, newly_lost: IntArray, frame: Frame, buffer: int, logged_before: int) -> None:
    for slot in newly_lost:
        append(tracks.lost, slot)
    slots = members(tracks.lost)
    clear(tracks.lost)
    for slot in slots:
        track = tracks.slots[slot]
        if track.last == frame.number:  # recovered
            continue
        is_in_log = track.log_place > max(logged_before - LOG_LENGTH, 0)
        if track.is_lost and frame.number - track.last > buffer:
            tracks.counts[0].logged += 1
            track.log_place = tracks.counts[0].logged
            track.expired_in = frame.number
        if is_in_log:
            delete(tracks, slot)
        else:
            track.is_lost = True
            append(tracks.lost, slot)


@inner
def _mark_duplicates(tracks: TrackList) -> bool:
    """Of an active and a lost track in nearly the same place, mark the one with the shorter life. Were there any?"""
    any_marked = False
    for lost_slot in members(tracks.lost):
        lost = tracks.slots[lost_slot]
        box = four(lost.box)
        # Left edges that are farther apart than this leave an overlap far below the limit.
        reach = (box[2] - box[0]) / 4
        for active_slot in members(tracks.active):
            active = tracks.slots[active_slot]
            if abs(active.box[0] - box[0]) < reach and f32(1) - iou(four(active.box), box) < DUPLICATE_DISTANCE:
                younger = lost if active.last - active.first > lost.last - lost.first else active
                younger.is_duplicate = True
                any_marked = True
    return any_marked


@inner
def _delete_duplicates(tracks: TrackList, among: IntArray) -> None:
    slots = members(among)
    clear(among)
    for slot in slots:
        if tracks.slots[slot].is_duplicate:
            delete(tracks, wide(slot))
        else:
            append(among, slot)
