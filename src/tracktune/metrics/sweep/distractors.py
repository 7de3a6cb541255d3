"""MOTChallenge's distractor rule: output that is matched to a distractor in its frame is left out.

Which row a distractor takes can depend on which tracks a lane keeps. Such a row gets a unit of its own.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, IntArray, wide
from tracktune.core.assignment import Solver, assign, new_solver
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end, grown, unset
from tracktune.core.overlaps import Graph
from tracktune.metrics.sweep.output import Objects, Output

REMEMBERED_ROWS = 8
"""For groups up to this size, each subset of the rows is solved once."""


class Workspace(NamedTuple):
    solver: Solver
    first_claim: IntArray
    """(truth rows,) the head of a list of the edges that lead to the truth row."""
    next_claim: IntArray
    claimant: IntArray
    """(edges,) the output row."""
    wanted_in: IntArray
    """(truth rows,) the first row of the group in which a row overlaps this truth row most."""
    in_group: BoolArray
    members: IntArray
    sources: IntArray
    lane_of_subset: IntArray


@inner
def _touches(source: int, overlaps: Graph, marked: BoolArray) -> bool:
    for edge in range(overlaps.starts[source], overlaps.starts[source + 1]):
        if marked[overlaps.column[edge]]:
            return True
    return False


@inner
def _list_claims(span: tuple[int, int], output: Output, overlaps: Graph, work: Workspace) -> None:
    for row in range(span[0], span[1]):
        for edge in range(overlaps.starts[output.source[row]], overlaps.starts[output.source[row] + 1]):
            work.claimant[edge], work.next_claim[edge] = row, work.first_claim[overlaps.column[edge]]
            work.first_claim[overlaps.column[edge]] = edge


@inner
def _find_group(seed: int, output: Output, overlaps: Graph, work: Workspace) -> int:
    """Put the rows that compete with `seed`, however indirectly, in `work.members`, rising. Returns how many."""
    members, size, done = work.members, 1, 0
    members[0], work.in_group[seed] = seed, True
    while done < size:
        source, done = output.source[members[done]], done + 1
        for truth_row in overlaps.column[overlaps.starts[source] : overlaps.starts[source + 1]]:
            claim, work.first_claim[truth_row] = work.first_claim[truth_row], NONE
            while claim != NONE:
                row, claim = work.claimant[claim], work.next_claim[claim]
                if not work.in_group[row]:
                    members[size], work.in_group[row] = row, True
                    size += 1
    for unsorted in range(1, size):
        for at in range(unsorted, 0, -1):
            members[at - 1], members[at] = min(members[at - 1], members[at]), max(members[at - 1], members[at])
    return size


@inner
def _favourite(source: int, overlaps: Graph) -> int:
    best = overlaps.starts[source]
    for edge in range(best + 1, overlaps.starts[source + 1]):
        if overlaps.value[edge] > overlaps.value[best]:
            best = edge
    return int(overlaps.column[best])


@inner
def _contested(members: IntArray, output: Output, overlaps: Graph, work: Workspace) -> bool:
    for row in members:
        favourite = _favourite(output.source[row], overlaps)
        if work.wanted_in[favourite] == members[0]:
            return True
        work.wanted_in[favourite] = members[0]
    return False


@inner
def _settle_lanes(
    members: IntArray, output: Output, overlaps: Graph, objects: Objects, work: Workspace, survives: AnyArray
) -> None:
    """Fill survives[member * lanes + lane]."""
    lanes, remember = len(output.present), len(members) <= REMEMBERED_ROWS
    for subset in range(1 << len(members) if remember else 0):
        work.lane_of_subset[subset] = NONE
    for lane in range(lanes):
        subset, count = 0, 0
        for row in members:
            here = output.present[lane, output.unit[row]]
            work.sources[count] = output.source[row]
            subset, count = 2 * subset + here, count + here
        if remember and work.lane_of_subset[subset] != NONE:
            for member in range(len(members)):
                survives[member * lanes + lane] = survives[member * lanes + work.lane_of_subset[subset]]
            continue
        if remember:
            work.lane_of_subset[subset] = lane
        assign(work.sources[:count], overlaps, work.solver)
        for member, row in enumerate(members):
            edge = work.solver.chosen[output.source[row]]
            here = output.present[lane, output.unit[row]]
            survives[member * lanes + lane] = here and (edge == NONE or not objects.distractor[overlaps.column[edge]])


@inner
def _unit_for(survives: AnyArray, usual: int, output: Output, own: int) -> int:
    """NONE if the row survives in no lane, its usual unit if in all that keep it, and otherwise its own."""
    ever, always = False, True
    for lane in range(len(output.present)):
        ever |= survives[lane]
        always &= survives[lane] == output.present[lane, usual]
    return NONE if not ever else usual if always else own


@kernel
def _with_units(output: Output, unit: IntArray, own_units: BoolArray, own_count: int) -> Output:
    lanes, cells = output.present.shape
    present = np.empty((lanes, cells + own_count), np.bool_)
    for lane in range(lanes):
        for cell in range(cells):
            present[lane, cell] = output.present[lane, cell]
        for own in range(own_count):
            present[lane, cells + own] = own_units[own * lanes + lane]
    frame, track, source, count = output.frame, output.track, output.source, 0
    for row in range(len(unit)):
        frame[count], track[count], source[count], unit[count] = frame[row], track[row], source[row], unit[row]
        count += unit[row] != NONE
    return Output(frame[:count], track[:count], source[:count], unit[:count], present, output.track_count)


@kernel
def remove_distracted(output: Output, overlaps: Graph, objects: Objects) -> Output:
    """The output without the rows that distractors take. The arrays of `output` are used up."""
    rows, truth_rows, (lanes, cells) = len(output.frame), len(objects.of_row), output.present.shape
    work = Workspace(
        new_solver(len(overlaps.starts), truth_rows),
        unset(truth_rows),
        np.empty(len(overlaps.column), np.int32),
        np.empty(len(overlaps.column), np.int32),
        unset(truth_rows),
        np.zeros(rows, np.bool_),
        np.empty(rows, np.int32),
        np.empty(rows, np.int32),
        unset(wide(1 << REMEMBERED_ROWS)),
    )
    unit, own_units, own_count = output.unit, np.empty(64 * lanes, np.bool_), wide(0)
    first = wide(0)
    while first < rows:
        end = frame_end(output.frame, first)
        if (own_count + end - first) * lanes > len(own_units):
            own_units = grown(own_units, (own_count + end - first) * lanes)
        own_count = _settle_frame((first, end), output, overlaps, objects, work, own_units, own_count, cells)
        first = end
    return _with_units(output, unit, own_units, own_count)


@inner
def _settle_frame(
    span: tuple[int, int],
    output: Output,
    overlaps: Graph,
    objects: Objects,
    work: Workspace,
    own_units: BoolArray,
    own_count: int,
    cells: int,
) -> int:
    lanes, is_listed = len(output.present), False
    for seed in range(span[0], span[1]):
        if work.in_group[seed] or not _touches(output.source[seed], overlaps, objects.distractor):
            continue
        if not is_listed:
            _list_claims(span, output, overlaps, work)
            is_listed = True
        members = work.members[: _find_group(seed, output, overlaps, work)]
        if not _contested(members, output, overlaps, work):
            for row in members:
                if objects.distractor[_favourite(output.source[row], overlaps)]:
                    output.unit[row] = NONE
            continue
        survives = own_units[own_count * lanes :]
        _settle_lanes(members, output, overlaps, objects, work, survives)
        for member, row in enumerate(members):
            output.unit[row] = _unit_for(survives[member * lanes :], output.unit[row], output, cells + own_count)
            if output.unit[row] == cells + own_count:
                for lane in range(lanes):
                    own_units[own_count * lanes + lane] = survives[member * lanes + lane]
                own_count += 1
    return own_count
