"""MOTChallenge's and KITTI's rules for distractors and crowds, for all lanes at once.

Before it scores a frame, TrackEval matches the output to all the truth rows, scored or not, for the greatest sum of
overlaps. Output that is matched to a distractor is left out. So is *excused* output, such as a box in a crowd, if it
is matched to nothing. Which rows those are can depend on the tracks that a lane keeps, but solving every frame in every
lane would cost more than the metrics. Three facts spare nearly all of it:

1. Output rows that compete for truth rows, however indirectly, form a *group*. A group's matching does not depend on
   any other row, in any lane. So only the groups that touch a distractor or have an excused row matter.
2. A row's *favourite* is the truth row that it overlaps most. If no two rows of a group have the same favourite, each
   gets its own, whichever others a lane keeps: no sum can be greater. Otherwise the group is *contested*.
3. A contested group's matching depends only on which of its rows a lane keeps, so each such subset is solved once.

A row that survives in no lane is dropped. One that survives wherever its track is kept stays in its track's cell. Any
other gets a unit of its own. docs/kernels.md has a worked example.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, IntArray, wide
from tracktune.core.assignment import Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, grown, unset
from tracktune.core.overlaps import Graph
from tracktune.metrics.sweep.output import Objects, Output

REMEMBERED_ROWS = 8
"""A larger group has too many subsets to list, and is solved in every lane."""


class Workspace(NamedTuple):
    """Working memory. A *claim* is an edge of the overlaps, seen from its truth row."""

    excused: BoolArray
    """(sources,) whether the row is left out if it is matched to nothing."""
    first_claim: IntArray
    """(truth rows,) the head of the linked list of the truth row's claims, or NONE."""
    next_claim: IntArray
    """(edges,) the next in that list, or NONE."""
    claimant: IntArray
    """(edges,) the output row."""
    in_group: BoolArray
    """(rows,) whether the row's group has been found."""
    members: IntArray
    """The rows of the group in hand."""
    favoured_in: IntArray
    """(truth rows,) the group, named by its first row, in which this truth row is a favourite."""
    kept_sources: IntArray
    """The sources of the members that the lane in hand keeps."""
    lane_of_subset: IntArray
    """For each subset of the members, as bits: the lane in which it was solved, or NONE."""
    solver: Solver


@kernel
def remove_distracted(output: Output, overlaps: Graph, objects: Objects, excused: BoolArray) -> Output:
    """The output without the rows that distractors take, and without the excused rows that nothing takes.

    `overlaps` is sources by truth rows, and has only the overlaps that are enough for a match. `excused` is (sources,).
    The arrays of `output` are used up.
    """
    rows = len(output.frame)
    truth_rows = len(objects.of_row)
    lanes = len(output.present)
    work = Workspace(
        excused=excused,
        first_claim=unset(truth_rows),
        next_claim=np.empty(len(overlaps.column), np.int32),
        claimant=np.empty(len(overlaps.column), np.int32),
        in_group=np.zeros(rows, np.bool_),
        members=np.empty(rows, np.int32),
        favoured_in=unset(truth_rows),
        kept_sources=np.empty(rows, np.int32),
        lane_of_subset=unset(wide(1 << REMEMBERED_ROWS)),
        solver=new_solver(len(overlaps.starts), truth_rows),
    )
    # (own units, lanes), flat so that it can grow: the lanes in which each row with a unit of its own is present.
    own_present = np.empty(64 * lanes, np.bool_)
    own_count = wide(0)
    first = wide(0)
    while first < rows:
        end = frame_end(output.frame, first)
        room_needed = (own_count + end - first) * lanes
        if room_needed > len(own_present):
            own_present = grown(own_present, room_needed)
        own_count = _settle_frame((first, end), output, overlaps, objects, work, own_present, own_count)
        first = end
    return _with_own_units(output, own_present, own_count)


@inner
def _settle_frame(
    span: tuple[int, int],
    output: Output,
    overlaps: Graph,
    objects: Objects,
    work: Workspace,
    own_present: BoolArray,
    own_count: int,
) -> int:
    """Set the unit of each row of a frame, to NONE if it is dropped. Returns the new number of own units."""
    lanes = len(output.present)
    claims_are_listed = False
    for seed in range(span[0], span[1]):
        source = output.source[seed]
        if work.in_group[seed] or not (work.excused[source] or _touches(source, overlaps, objects.distractor)):
            continue
        if overlaps.starts[source] == overlaps.starts[source + 1]:  # excused, and matched in no lane
            output.unit[seed] = NONE
            continue
        if not claims_are_listed:
            _list_claims(span, output, overlaps, work)
            claims_are_listed = True
        members = work.members[: _find_group(seed, output, overlaps, work)]
        if _is_contested(members, output, overlaps, work):
            _solve_lanes(members, output, overlaps, objects, work, own_present[own_count * lanes :])
            own_count = _give_units(members, output, own_present, own_count)
        else:
            for row in members:
                if objects.distractor[_favourite(output.source[row], overlaps)]:
                    output.unit[row] = NONE
    return own_count


@inner
def _touches(source: int, overlaps: Graph, distractor: BoolArray) -> bool:
    for edge in range(overlaps.starts[source], overlaps.starts[source + 1]):
        if distractor[overlaps.column[edge]]:
            return True
    return False


@inner
def _list_claims(span: tuple[int, int], output: Output, overlaps: Graph, work: Workspace) -> None:
    for row in range(span[0], span[1]):
        source = output.source[row]
        for edge in range(overlaps.starts[source], overlaps.starts[source + 1]):
            truth_row = overlaps.column[edge]
            work.claimant[edge] = row
            work.next_claim[edge] = work.first_claim[truth_row]
            work.first_claim[truth_row] = edge


@inner
def _find_group(seed: int, output: Output, overlaps: Graph, work: Workspace) -> int:
    """Put the group of row `seed` in `work.members`, by a breadth-first search. Returns its size."""
    members = work.members
    members[0] = seed
    work.in_group[seed] = True
    size = 1
    searched = 0
    while searched < size:
        source = output.source[members[searched]]
        searched += 1
        for truth_row in overlaps.column[overlaps.starts[source] : overlaps.starts[source + 1]]:
            claim = work.first_claim[truth_row]
            work.first_claim[truth_row] = NONE  # so that each list is read once
            while claim != NONE:
                row = work.claimant[claim]
                if not work.in_group[row]:
                    work.in_group[row] = True
                    members[size] = row
                    size += 1
                claim = work.next_claim[claim]

    # Sort them, so that ties in the matching do not depend on which row was the seed.
    for unsorted in range(1, size):
        place = unsorted
        while place > 0 and members[place - 1] > members[place]:
            members[place - 1], members[place] = members[place], members[place - 1]
            place -= 1
    return size


@inner
def _favourite(source: int, overlaps: Graph) -> int:
    best_edge = overlaps.starts[source]
    for edge in range(best_edge + 1, overlaps.starts[source + 1]):
        if overlaps.value[edge] > overlaps.value[best_edge]:
            best_edge = edge
    return int(overlaps.column[best_edge])


@inner
def _is_contested(members: IntArray, output: Output, overlaps: Graph, work: Workspace) -> bool:
    group = members[0]
    for row in members:
        favourite = _favourite(output.source[row], overlaps)
        if work.favoured_in[favourite] == group:
            return True
        work.favoured_in[favourite] = group
    return False


@inner
def _solve_lanes(
    members: IntArray, output: Output, overlaps: Graph, objects: Objects, work: Workspace, survives: BoolArray
) -> None:
    """Fill `survives`, flat (members, lanes): whether the lane keeps the row and its match does not leave it out."""
    lanes = len(output.present)
    remembers = len(members) <= REMEMBERED_ROWS
    if remembers:
        for subset in range(1 << len(members)):
            work.lane_of_subset[subset] = NONE
    for lane in range(lanes):
        if remembers:
            subset = 0
            for row in members:
                subset = 2 * subset + (1 if output.present[lane, output.unit[row]] else 0)
            solved_lane = work.lane_of_subset[subset]
            if solved_lane != NONE:
                for member in range(len(members)):
                    survives[member * lanes + lane] = survives[member * lanes + solved_lane]
                continue
            work.lane_of_subset[subset] = lane

        kept = 0
        for row in members:
            if output.present[lane, output.unit[row]]:
                work.kept_sources[kept] = output.source[row]
                kept += 1
        assign(work.kept_sources[:kept], overlaps, work.solver)
        for member, row in enumerate(members):
            if output.present[lane, output.unit[row]]:
                edge = work.solver.chosen[output.source[row]]
                if edge == NONE:
                    survives[member * lanes + lane] = not work.excused[output.source[row]]
                else:
                    survives[member * lanes + lane] = not objects.distractor[overlaps.column[edge]]
            else:
                survives[member * lanes + lane] = False


@inner
def _give_units(members: IntArray, output: Output, own_present: BoolArray, own_count: int) -> int:
    """Set each member's unit from where it survives. Returns the new number of own units.

    `_solve_lanes` has written that right after the own units in `own_present`. A new unit's lanes are moved up to join
    them, over those of members that are already done.
    """
    lanes, cells = output.present.shape
    survives = own_present[own_count * lanes :]
    for member, row in enumerate(members):
        ever_survives = False
        follows_its_cell = True
        for lane in range(lanes):
            ever_survives |= survives[member * lanes + lane]
            follows_its_cell &= survives[member * lanes + lane] == output.present[lane, output.unit[row]]
        if not ever_survives:
            output.unit[row] = NONE
        elif not follows_its_cell:
            output.unit[row] = cells + own_count
            for lane in range(lanes):
                own_present[own_count * lanes + lane] = survives[member * lanes + lane]
            own_count += 1
    return own_count


@kernel
def _with_own_units(output: Output, own_present: BoolArray, own_count: int) -> Output:
    """Append the own units to the cells, and close up the dropped rows in place."""
    lanes, cells = output.present.shape
    present = np.empty((lanes, cells + own_count), np.bool_)
    for lane in range(lanes):
        for cell in range(cells):
            present[lane, cell] = output.present[lane, cell]
        for own in range(own_count):
            present[lane, cells + own] = own_present[own * lanes + lane]

    count = 0
    for row in range(len(output.unit)):
        if output.unit[row] != NONE:
            output.frame[count] = output.frame[row]
            output.track[count] = output.track[row]
            output.source[count] = output.source[row]
            output.unit[count] = output.unit[row]
            count += 1
    return Output(
        frame=output.frame[:count],
        track=output.track[:count],
        source=output.source[:count],
        unit=output.unit[:count],
        present=present,
        track_count=output.track_count,
    )
