"""The matching step of every online tracker. A tracker runs it several times in a frame:

1. `overlapping_pairs` or `all_pairs` lists pairs of some tracks and the free detections of some *tiers*.
2. The tracker gives each pair a value. Higher is better.
3. `match_best` or `match_mutual` chooses among the pairs, and returns the tracks that got a detection.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, wide
from tracktune.core.assignment import Solver, assign, new_solver
from tracktune.core.compiled import inner, outlined, viewing
from tracktune.core.nearby import nearby
from tracktune.core.overlaps import Graph
from tracktune.trackers.online.filter import four
from tracktune.trackers.online.track_list import TrackList, append, clear, members
from tracktune.trackers.online.video import Frame

# The tiers of detections, as bits. One that is matched, or that is not to be used, has none.
UNUSED = wide(0)
HIGH = wide(1)
LOW = wide(2)
SPARE = wide(4)
RESERVED = wide(8)


class Matching(NamedTuple):
    """The working memory of one frame."""

    tier: IntArray
    """(detections,) set by the tracker as the frame begins."""
    taken_by: IntArray
    """(detections,) the slot of the track that it is matched to, or NONE."""
    matched: IntArray
    """The list of the tracks that have been matched in this frame, in the order of matching."""
    starts: IntArray
    """(tracks + 1,) where each track's pairs start, by its *place* among those being matched."""
    slot: IntArray
    """(pairs,) the track."""
    detection: IntArray
    """(pairs,)"""
    value: FloatArray
    """(pairs,)"""
    is_allowed: BoolArray
    """(pairs,) true at first. A pair that is not allowed takes part in `match_best`, and is then dropped."""
    sure_detection: IntArray
    """(tracks,) by place, for `all_pairs`: the one detection to list the track with, or NONE."""
    confidence: FloatArray
    """(detections,) for a tracker that does not use the scores as they are."""
    scratch: FloatArray
    """(2, tracks or detections + 1)"""
    places: IntArray
    """0, 1, 2, ..."""
    solver: Solver


def new_matching(slots: int, pairs: int) -> Matching:
    """With room for any frame whose tracks plus detections are at most `slots`, and whose product is at most `pairs`.

    Only the pairs that are listed take up memory.
    """
    return Matching(
        tier=np.empty(slots, np.int32),
        taken_by=np.empty(slots, np.int32),
        matched=np.zeros(slots + 1, np.int32),
        starts=np.zeros(slots + 1, np.int32),
        slot=np.empty(pairs, np.int32),
        detection=np.empty(pairs, np.int32),
        value=np.empty(pairs, np.float64),
        is_allowed=np.empty(pairs, np.bool_),
        sure_detection=np.empty(slots, np.int32),
        confidence=np.empty(slots, np.float64),
        scratch=np.empty((2, slots + 1), np.float64),
        places=np.arange(slots, dtype=np.int32),
        solver=new_solver(slots, slots),
    )


@inner
def begin_frame(matching: Matching, frame: Frame) -> None:
    """Forget the matches of the frame before."""
    clear(matching.matched)
    for detection in range(len(frame.detections)):
        matching.taken_by[detection] = NONE


@inner
def overlapping_pairs(matching: Matching, tracks: TrackList, slots: IntArray, frame: Frame, tiers: int) -> int:
    """List each track with the detections of these tiers that its `box` overlaps. Returns the number of pairs."""
    span = (frame.offset, frame.offset + len(frame.detections))
    pairs = wide(0)
    for place, slot in enumerate(slots):
        left, top, right, bottom = four(tracks.slots[slot].box)
        if right > left and bottom > top:  # a filter's size can be negative, or NaN
            for found in range(nearby((left, top, right, bottom), span, frame.box_index)):
                detection = frame.box_index.found[found] - frame.offset
                other = frame.detections[detection].box
                width = min(right, other[2]) - max(left, other[0])
                height = min(bottom, other[3]) - max(top, other[1])
                _write_pair(matching, pairs, slot, detection)
                # No branch, since a processor cannot guess this one.
                pairs += (min(width, height) > 0.0) & (matching.tier[detection] & tiers != 0)
        matching.starts[place + 1] = pairs
    return pairs


@inner
def all_pairs(matching: Matching, slots: IntArray, frame: Frame, tier: int, spread: float) -> int:
    """List each track with every detection of a tier, but for pairs that cannot be chosen. Returns the number of pairs.

    This is for a matching in which even boxes that do not touch have a say. Before it, `overlapping_pairs` must have
    been listed with their IoU as the value. The final values may differ from the IoU by a constant, plus or minus
    `spread`.

    A pair is *sure* if its IoU exceeds the next best of its track plus the next best of its detection by more than four
    times `spread`. Then a matching without it would gain by taking it and pairing their former partners: two values
    come in, two go, and each is off by at most `spread`. So a sure pair's track and detection need no other pair.
    """
    _find_sure_pairs(matching, len(slots), frame, 4 * spread)
    pairs = wide(0)
    for place, slot in enumerate(slots):
        if matching.sure_detection[place] != NONE:
            _write_pair(matching, pairs, slot, matching.sure_detection[place])
            pairs += 1
        else:
            for detection in range(len(frame.detections)):
                if matching.tier[detection] == tier:
                    _write_pair(matching, pairs, slot, detection)
                    pairs += 1
        matching.starts[place + 1] = pairs
    for detection in matching.sure_detection[: len(slots)]:
        if detection != NONE:
            matching.tier[detection] = tier
    return pairs


@inner
def _find_sure_pairs(matching: Matching, track_count: int, frame: Frame, margin: float) -> None:
    """Fill in `sure_detection`, and give those detections the tier RESERVED."""
    two_best = matching.scratch.T  # for each detection, the highest values of its pairs
    for detection in range(len(frame.detections)):
        two_best[detection, 0] = 0.0
        two_best[detection, 1] = 0.0
    for pair in range(matching.starts[track_count]):
        detection = matching.detection[pair]
        two_best[detection, 1] = max(two_best[detection, 1], min(two_best[detection, 0], matching.value[pair]))
        two_best[detection, 0] = max(two_best[detection, 0], matching.value[pair])
    for place in range(track_count):
        matching.sure_detection[place] = NONE
        best = 0.0
        next_best = 0.0
        partner = NONE
        for pair in range(matching.starts[place], matching.starts[place + 1]):
            next_best = max(next_best, min(best, matching.value[pair]))
            if matching.value[pair] > best:
                best = matching.value[pair]
                partner = matching.detection[pair]
        # If the detection has a better pair than this one, its next best is at least this one.
        if partner != NONE and best - next_best - two_best[partner, 1] > margin:
            matching.sure_detection[place] = partner
            matching.tier[partner] = RESERVED


@viewing
def match_best(matching: Matching, tracks: TrackList, slots: IntArray) -> IntArray:
    """Take the pairs with the greatest total value; none whose value is 0 or less. Returns the matched slots."""
    earlier = matching.matched[0]
    if matching.starts[len(slots)]:
        graph = Graph(starts=matching.starts, column=matching.detection, value=matching.value)
        _assign(matching.places[: len(slots)], graph, matching.solver)
        for place in range(len(slots)):
            pair = wide(matching.solver.chosen[place])
            if pair != NONE and matching.is_allowed[pair]:
                _take(matching, tracks.slots, pair)
    return members(matching.matched)[earlier:]


@viewing
def match_mutual(matching: Matching, tracks: TrackList, slots: IntArray, floor: float, rise: float) -> IntArray:
    """Take, in rounds, the pairs in which each is the other's best among those still free. Returns the matched slots.

    A pair's value must exceed `floor`, rounded to float32, and that goes up by `rise` with each round. On a tie the
    earlier track or detection is the better. This is the matching of TrackTrack (Shim et al., 2025).
    """
    earlier = matching.matched[0]
    best_of_track = matching.solver.chosen
    best_of_detection = matching.solver.via_edge
    is_open = matching.is_allowed
    pairs = matching.starts[len(slots)]
    while True:
        for pair in range(pairs):
            best_of_detection[matching.detection[pair]] = NONE
        for place in range(len(slots)):
            best_of_track[place] = NONE
            for pair in range(matching.starts[place], matching.starts[place + 1]):
                detection = matching.detection[pair]
                if is_open[pair] and matching.value[pair] > np.float32(floor) and matching.tier[detection] != UNUSED:
                    best_of_track[place] = _better(matching.value, best_of_track[place], pair)
                    best_of_detection[detection] = _better(matching.value, best_of_detection[detection], pair)

        has_runner_up = False
        for place in range(len(slots)):
            best = wide(best_of_track[place])
            if best != NONE and best_of_detection[matching.detection[best]] == best:
                _take(matching, tracks.slots, best)
                for pair in range(matching.starts[place], matching.starts[place + 1]):
                    is_open[pair] = False
            elif best != NONE:
                has_runner_up = True
        # The best of all open pairs is always taken, so every round makes progress.
        if not has_runner_up:
            return members(matching.matched)[earlier:]
        floor += rise


@outlined
def _assign(places: IntArray, graph: Graph, solver: Solver) -> None:
    assign(places, graph, solver)


@inner
def _write_pair(matching: Matching, pair: int, slot: int, detection: int) -> None:
    matching.slot[pair] = slot
    matching.detection[pair] = detection
    matching.is_allowed[pair] = True


@inner
def _better(value: FloatArray, best: int, pair: int) -> int:
    return pair if best == NONE or value[pair] > value[best] else best


@inner
def _take(matching: Matching, slots: AnyArray, pair: int) -> None:
    slot = matching.slot[pair]
    detection = matching.detection[pair]
    slots[slot].match = detection
    matching.taken_by[detection] = slot
    matching.tier[detection] = UNUSED
    append(matching.matched, slot)
