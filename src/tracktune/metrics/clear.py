"""The CLEAR counts of Bernardin and Stiefelhagen (2008), under any benchmark's rules.

The official evaluators do this on every frame:

1. A pair that was matched on the frame before stays matched, if it still overlaps enough.
2. The tracks and objects that are left are paired by their overlaps.
3. An object whose partner is not its last one is a switch. One that is matched again after a break is a fragment.

This module does the same, but on the offers alone (sweep/offers.py says why no other contact can begin a match). Taking
an offer books the rest of its spell at once, which is step 1 for all those frames. So the invariant is: when the walk
comes to a frame, a track or object is booked through it exactly if step 1 has matched it within a spell.

docs/kernels.md has a worked example.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, IntArray, wide
from tracktune.core.assignment import PAIR_BONUS, Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, unset
from tracktune.core.overlaps import Graph
from tracktune.core.rules import Matching, Rules
from tracktune.metrics.counts import FN, FP, FRAG, IDSW, ML, MT, OBJECTS, OVERLAP, PT, TP
from tracktune.metrics.sweep.offers import OVERLAP_SCALE
from tracktune.metrics.sweep.output import Objects, Output

MOSTLY_TRACKED = 0.8
MOSTLY_LOST = 0.2

# What became of an offer. SWITCHED is accepted too.
DECLINED, ACCEPTED, SWITCHED = range(3)

OBJECT_STATE = np.dtype(
    [
        ("overlap", np.int64),  # the sum over its matches, times OVERLAP_SCALE
        ("partner", np.int32),  # the track of its latest match, or NONE
        ("until", np.int32),  # the last frame of that match
        ("next_row", np.int32),  # the first output row after that frame
        ("matched", np.int32),  # how many of its boxes are matched
        ("switches", np.int32),
        ("fragments", np.int32),
    ]
)


class ClearRules(NamedTuple):
    """The part of `Rules` that the walk needs, in a form that kernels take."""

    new_iou: float
    greedy: bool
    pair_bonus: float
    skip_empty_frames: bool
    partly_tracked_needs_output: bool


def clear_rules(rules: Rules) -> ClearRules:
    """Translate a benchmark's rules for `count_clear`."""
    return ClearRules(
        new_iou=rules.new_iou,
        greedy=rules.matching is Matching.GREEDY,
        pair_bonus=PAIR_BONUS if rules.matching is Matching.MOST_PAIRS else 0.0,
        skip_empty_frames=rules.skip_empty_frames,
        partly_tracked_needs_output=rules.partly_tracked_needs_output,
    )


class Walk(NamedTuple):
    """The state of one lane's walk through the offers."""

    objects: AnyArray
    """(objects,) OBJECT_STATE"""
    unbroken: BoolArray
    """(objects,) whether the object was matched on the last frame that counts."""
    booked_until: IntArray
    """(tracks,) the last frame of the track's latest match."""
    candidates: IntArray
    """The offers of the present frame that are left for step 2."""
    outcome: IntArray
    """(offers,) written for the offers that are taken."""


class Contest(NamedTuple):
    """One frame's candidates as an assignment problem, with a row for each track and a column for each object."""

    graph: Graph
    offer: IntArray
    """(edges,) the offer that the edge stands for."""
    rows: IntArray
    """0, 1, 2, ..."""
    solver: Solver


@kernel
def count_clear(offers: AnyArray, output: Output, objects: Objects, rules: ClearRules, counts: FloatArray) -> IntArray:
    """Add the CLEAR counts to (lanes, count) `counts`. With one lane, the result is the (offers,) outcome of each."""
    size = len(offers)
    walk = Walk(
        objects=np.empty(len(objects.boxes), OBJECT_STATE),
        unbroken=np.zeros(len(objects.boxes), np.bool_),
        booked_until=np.empty(output.track_count, np.int32),
        candidates=np.empty(size, np.int32),
        outcome=np.zeros(size, np.int32),
    )
    graph = Graph(
        starts=np.zeros(size + 1, np.int32), column=np.empty(size, np.int32), value=np.empty(size, np.float64)
    )
    solver = new_solver(size, len(objects.boxes))
    contest = Contest(graph=graph, offer=np.empty(size, np.int32), rows=counting(size), solver=solver)
    queue = np.empty(size, np.int32)

    lanes, units = output.present.shape
    unit_boxes = np.zeros(units, np.int32)
    unit_last_frame = unset(units)
    for row in range(len(output.unit)):
        unit_boxes[output.unit[row]] += 1
        unit_last_frame[output.unit[row]] = output.frame[row]

    for lane in range(lanes):
        present = output.present[lane]
        _start(walk)
        queued = _queue_offers(offers, present, queue)
        _walk(queue[:queued], offers, output, present, objects, rules, walk, contest)
        output_boxes, output_frames = _extent(present, unit_boxes, unit_last_frame)
        longest_partly_tracked = output_frames if rules.partly_tracked_needs_output else len(objects.in_frame)
        _tally(walk, objects, output_boxes, longest_partly_tracked, counts[lane])
    return walk.outcome


@inner
def _walk(
    queue: IntArray,
    offers: AnyArray,
    output: Output,
    present: BoolArray,
    objects: Objects,
    rules: ClearRules,
    walk: Walk,
    contest: Contest,
) -> None:
    """Take or decline each of a lane's offers. `queue` lists them in frame order."""
    candidates = wide(0)
    for position in range(len(queue)):
        index = wide(queue[position])
        offer = offers[index]
        if _both_are_free(offer, walk):
            state = walk.objects[offer["object"]]
            unbroken = _is_unbroken(state, offer["frame"], output, present, objects.in_frame, rules.skip_empty_frames)
            walk.unbroken[offer["object"]] = unbroken
            if unbroken and state["partner"] == offer["track"]:
                # Step 1 from one spell to the next: only empty frames, or a change of unit, lay between them.
                _accept(index, offers, walk)
            elif offer["iou"] >= rules.new_iou:
                walk.candidates[candidates] = index
                candidates += 1

        # Step 2 waits for the frame's last offer, since step 1 may yet book a candidate's track or object.
        if candidates and (position + 1 == len(queue) or offers[queue[position + 1]]["frame"] != offer["frame"]):
            if rules.greedy or candidates == 1:
                _match_greedily(walk.candidates[:candidates], offers, walk)
            else:
                _match_optimally(walk.candidates[:candidates], offers, walk, contest, rules.pair_bonus)
            candidates = wide(0)


@inner
def _both_are_free(offer: AnyArray, walk: Walk) -> bool:
    booked_until = max(walk.objects[offer["object"]]["until"], walk.booked_until[offer["track"]])
    return bool(booked_until < offer["frame"])


@inner
def _is_unbroken(
    state: AnyArray, frame: int, output: Output, present: BoolArray, has_truth: BoolArray, skip_empty_frames: bool
) -> bool:
    """Whether a free object was matched on the last frame before this one that counts."""
    if state["partner"] == NONE:
        return False
    if state["until"] == frame - 1:
        return True
    if not skip_empty_frames:
        return False
    # A frame counts if it has both truth and output, and which frames have output depends on the lane.
    row = state["next_row"]
    while output.frame[row] < frame:
        if present[output.unit[row]] and has_truth[output.frame[row]]:
            return False
        row += 1
    return True


@inner
def _accept(index: int, offers: AnyArray, walk: Walk) -> None:
    """Count any switch or fragment (step 3), and book the pair to the end of its spell."""
    offer = offers[index]
    state = walk.objects[offer["object"]]
    walk.outcome[index] = ACCEPTED
    if state["partner"] != NONE:
        if state["partner"] != offer["track"] and offer["may_switch"]:
            state["switches"] += 1
            walk.outcome[index] = SWITCHED
        if not walk.unbroken[offer["object"]]:
            state["fragments"] += 1
    state["matched"] += offer["until"] - offer["frame"] + 1
    state["overlap"] += offer["gain"]
    state["partner"] = offer["track"]
    state["until"] = offer["until"]
    state["next_row"] = offer["next_row"]
    walk.booked_until[offer["track"]] = offer["until"]


@inner
def _match_greedily(candidates: IntArray, offers: AnyArray, walk: Walk) -> None:
    while True:
        best = wide(NONE)
        best_iou = 0.0
        for index in candidates:
            if offers[index]["iou"] > best_iou and _both_are_free(offers[index], walk):
                best = index
                best_iou = offers[index]["iou"]
        if best == NONE:
            return
        _accept(best, offers, walk)


@inner
def _match_optimally(candidates: IntArray, offers: AnyArray, walk: Walk, contest: Contest, pair_bonus: float) -> None:
    graph = contest.graph
    rows = 0
    edges = 0
    track = NONE
    for index in candidates:
        offer = offers[index]
        if _both_are_free(offer, walk):
            if offer["track"] != track:  # a frame's offers are sorted by track
                track = offer["track"]
                rows += 1
            graph.column[edges] = offer["object"]
            graph.value[edges] = offer["iou"] + pair_bonus
            contest.offer[edges] = index
            edges += 1
            graph.starts[rows] = edges
    assign(contest.rows[:rows], graph, contest.solver)
    for edge in contest.solver.chosen[:rows]:
        if edge != NONE:
            _accept(wide(contest.offer[edge]), offers, walk)


@inner
def _start(walk: Walk) -> None:
    for target in range(len(walk.objects)):
        state = walk.objects[target]
        state["partner"] = NONE
        state["until"] = NONE
        state["overlap"] = 0
        state["matched"] = 0
        state["switches"] = 0
        state["fragments"] = 0
    for track in range(len(walk.booked_until)):
        walk.booked_until[track] = NONE


@inner
def _queue_offers(offers: AnyArray, present: BoolArray, queue: IntArray) -> int:
    """List the offers whose unit the lane has. Returns how many."""
    count = 0
    for index in range(len(offers)):
        # The processor could not predict an `if` here. So each offer is written, and the next overwrites an absent one.
        queue[count] = index
        count += present[offers[index]["unit"]]
    return count


@inner
def _extent(present: BoolArray, unit_boxes: IntArray, unit_last_frame: IntArray) -> tuple[int, int]:
    """How many boxes a lane puts out, and the number of its last frame, counted from 1."""
    boxes = 0
    frames = 0
    for unit in range(len(present)):
        if present[unit]:
            boxes += unit_boxes[unit]
            frames = max(frames, unit_last_frame[unit] + 1)
    return boxes, frames


@inner
def _tally(walk: Walk, objects: Objects, output_boxes: int, longest_partly_tracked: int, counts: FloatArray) -> None:
    matched = 0
    truth_boxes = 0
    overlap = 0
    for target in range(len(objects.boxes)):
        state = walk.objects[target]
        matched += state["matched"]
        truth_boxes += objects.boxes[target]
        overlap += state["overlap"]
        counts[IDSW] += state["switches"]
        counts[FRAG] += state["fragments"]
        share = state["matched"] / objects.boxes[target]
        if share < MOSTLY_LOST:
            counts[ML] += 1
        elif share <= MOSTLY_TRACKED and objects.boxes[target] <= longest_partly_tracked:
            counts[PT] += 1
        elif share >= MOSTLY_TRACKED:
            counts[MT] += 1
    counts[TP] += matched
    counts[FN] += truth_boxes - matched
    counts[FP] += output_boxes - matched
    counts[OBJECTS] += len(objects.boxes)
    counts[OVERLAP] += overlap / OVERLAP_SCALE
