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
    places: IntArray
    """0, 1, 2, ..."""
    solver: Solver


def new_matching(slots: int) -> Matching:
    """With room for any frame whose tracks and detections together are at most `slots`."""
    pairs = slots**2 // 4  # only the part that is used takes up memory
    return Matching(
        tier=np.empty(slots, np.int32),
        taken_by=np.empty(slots, np.int32),
        matched=np.zeros(slots + 1, np.int32),
        starts=np.zeros(slots + 1, np.int32),
        slot=np.empty(pairs, np.int32),
        detection=np.empty(pairs, np.int32),
        value=np.empty(pairs, np.float64),
        is_allowed=np.empty(pairs, np.bool_),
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
def all_pairs(matching: Matching, slots: IntArray, frame: Frame, tiers: int) -> int:
    """List each track with every detection of these tiers. Returns the number of pairs."""
    pairs = wide(0)
    for place, slot in enumerate(slots):
        for detection in range(len(frame.detections)):
            if matching.tier[detection] & tiers:
                _write_pair(matching, pairs, slot, detection)
                pairs += 1
        matching.starts[place + 1] = pairs
    return pairs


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
