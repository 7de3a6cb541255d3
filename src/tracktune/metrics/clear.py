"""The CLEAR counts, under any benchmark's rules."""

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

MOSTLY_TRACKED, MOSTLY_LOST = 0.8, 0.2
DECLINED, ACCEPTED, SWITCHED = range(3)

OBJECT_STATE = np.dtype(
    [
        ("overlap", np.int64),
        ("partner", np.int32),
        ("until", np.int32),
        ("next_row", np.int32),
        ("matched", np.int32),
        ("switches", np.int32),
        ("fragments", np.int32),
    ]
)


class ClearRules(NamedTuple):
    new_iou: float
    greedy: bool
    pair_bonus: float
    skip_empty_frames: bool
    partly_tracked_needs_output: bool


def clear_rules(rules: Rules) -> ClearRules:
    return ClearRules(
        rules.new_iou,
        rules.matching is Matching.GREEDY,
        PAIR_BONUS if rules.matching is Matching.MOST_PAIRS else 0.0,
        rules.skip_empty_frames,
        rules.partly_tracked_needs_output,
    )


class Walk(NamedTuple):
    """The state of one lane's walk through the offers."""

    objects: AnyArray
    busy_until: IntArray
    """(tracks,)"""
    outcome: IntArray
    """(offers,) written for the offers that are taken."""
    open_offers: IntArray
    unbroken: BoolArray
    """(objects,) whether the object was matched on the last frame that counts."""


class Contest(NamedTuple):
    """One frame's open offers as an assignment problem."""

    graph: Graph
    offer: IntArray
    rows: IntArray
    solver: Solver


@inner
def _only_empty_frames(first_row: int, frame: int, output: Output, present: BoolArray, in_frame: BoolArray) -> bool:
    """Whether no frame from that of `first_row` to the one before `frame` has both truth and output."""
    row = first_row
    while output.frame[row] < frame:
        if present[output.unit[row]] and in_frame[output.frame[row]]:
            return False
        row += 1
    return True


@inner
def _is_open(offer: AnyArray, walk: Walk) -> bool:
    return bool(max(walk.objects[offer["object"]]["until"], walk.busy_until[offer["track"]]) < offer["frame"])


@inner
def _accept(index: int, offers: AnyArray, walk: Walk) -> None:
    offer = offers[index]
    state = walk.objects[offer["object"]]
    met_before = state["partner"] != NONE
    switched = met_before & (state["partner"] != offer["track"]) & offer["may_switch"]
    state["switches"] += switched
    state["fragments"] += met_before & (not walk.unbroken[offer["object"]])
    state["matched"] += offer["until"] - offer["frame"] + 1
    state["overlap"] += offer["gain"]
    state["partner"], state["until"], state["next_row"] = offer["track"], offer["until"], offer["next_row"]
    walk.busy_until[offer["track"]] = offer["until"]
    walk.outcome[index] = ACCEPTED + switched


@inner
def _match_greedily(count: int, offers: AnyArray, walk: Walk) -> None:
    while True:
        best, best_iou = wide(NONE), 0.0
        for index in walk.open_offers[:count]:
            if offers[index]["iou"] > best_iou and _is_open(offers[index], walk):
                best, best_iou = index, offers[index]["iou"]
        if best == NONE:
            return
        _accept(best, offers, walk)


@inner
def _match_optimally(count: int, offers: AnyArray, walk: Walk, contest: Contest, pair_bonus: float) -> None:
    graph, rows, edges, track = contest.graph, 0, 0, NONE
    for index in walk.open_offers[:count]:
        offer = offers[index]
        if _is_open(offer, walk):
            rows += offer["track"] != track
            track = offer["track"]
            graph.column[edges], graph.value[edges] = offer["object"], offer["iou"] + pair_bonus
            contest.offer[edges] = index
            edges += 1
            graph.starts[rows] = edges
    assign(contest.rows[:rows], graph, contest.solver)
    for edge in contest.solver.chosen[:rows]:
        if edge != NONE:
            _accept(wide(contest.offer[edge]), offers, walk)


@inner
def _walk(
    offers: AnyArray, output: Output, lane: int, objects: Objects, rules: ClearRules, walk: Walk, contest: Contest
) -> None:
    present = output.present[lane]
    # First without branches, which the processor could not predict.
    live = 0
    for index in range(len(offers)):
        contest.offer[len(offers) + live] = index
        live += present[offers[index]["unit"]]
    queue = contest.offer[len(offers) : len(offers) + live]

    count = wide(0)
    for position in range(live):
        index = wide(queue[position])
        offer = offers[index]
        if _is_open(offer, walk):
            state = walk.objects[offer["object"]]
            unbroken = state["partner"] != NONE and (
                state["until"] == offer["frame"] - 1
                or (
                    rules.skip_empty_frames
                    and _only_empty_frames(state["next_row"], offer["frame"], output, present, objects.in_frame)
                )
            )
            walk.unbroken[offer["object"]] = unbroken
            if unbroken and state["partner"] == offer["track"]:
                _accept(index, offers, walk)
            elif offer["iou"] >= rules.new_iou:
                walk.open_offers[count] = index
                count += 1
        if count and (position + 1 == live or offers[queue[position + 1]]["frame"] != offer["frame"]):
            if count == 1 or rules.greedy:
                _match_greedily(count, offers, walk)
            else:
                _match_optimally(count, offers, walk, contest, rules.pair_bonus)
            count = wide(0)


@inner
def _start(walk: Walk) -> None:
    for target in range(len(walk.objects)):
        state = walk.objects[target]
        state["partner"] = state["until"] = NONE
        state["overlap"] = state["matched"] = state["switches"] = state["fragments"] = 0
    for track in range(len(walk.busy_until)):
        walk.busy_until[track] = NONE


@inner
def _tally(walk: Walk, objects: Objects, boxes_put_out: int, longest_partly_tracked: int, counts: FloatArray) -> None:
    matched = truth = overlap = 0
    for target in range(len(objects.boxes)):
        state = walk.objects[target]
        matched, truth, overlap = matched + state["matched"], truth + objects.boxes[target], overlap + state["overlap"]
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
    counts[FN] += truth - matched
    counts[FP] += boxes_put_out - matched
    counts[OBJECTS] += len(objects.boxes)
    counts[OVERLAP] += overlap / OVERLAP_SCALE


@kernel
def count_clear(offers: AnyArray, output: Output, objects: Objects, rules: ClearRules, counts: FloatArray) -> IntArray:
    """Add each lane's counts to counts[lane]. With one lane, the result is the outcome of each offer."""
    size, targets, units = len(offers), len(objects.boxes), output.present.shape[1]
    walk = Walk(
        np.empty(targets, OBJECT_STATE),
        np.empty(output.track_count, np.int32),
        np.zeros(size, np.int32),
        np.empty(size, np.int32),
        np.zeros(targets, np.bool_),
    )
    graph = Graph(np.zeros(size + 1, np.int32), np.empty(size, np.int32), np.empty(size, np.float64))
    contest = Contest(graph, np.empty(2 * size, np.int32), counting(size), new_solver(size, targets))
    unit_rows, unit_last_frame = np.zeros(units, np.int32), unset(units)
    for row in range(len(output.unit)):
        unit_rows[output.unit[row]] += 1
        unit_last_frame[output.unit[row]] = output.frame[row]

    for lane in range(len(output.present)):
        _start(walk)
        _walk(offers, output, lane, objects, rules, walk, contest)
        boxes_put_out = frames_put_out = wide(0)
        for unit in range(units):
            boxes_put_out += unit_rows[unit] * output.present[lane, unit]
            frames_put_out = max(frames_put_out, (unit_last_frame[unit] + 1) * output.present[lane, unit])
        longest = frames_put_out if rules.partly_tracked_needs_output else len(objects.in_frame)
        _tally(walk, objects, boxes_put_out, longest, counts[lane])
    return walk.outcome
