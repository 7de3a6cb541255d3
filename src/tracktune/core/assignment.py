"""The greatest-weight matching of a sparse graph, by shortest augmenting paths.

A row whose best column is free costs one look at its edges; a search runs only among the rows that compete.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import counting, unset
from tracktune.core.overlaps import Graph

PAIR_BONUS = 4096.0
"""Added to each overlap, this makes the greatest weight mean: most pairs first, then greatest overlap."""


class Solver(NamedTuple):
    """Working memory, ready for the next problem after each one."""

    chosen: IntArray
    """The answer: each row's edge, or NONE."""
    owner: IntArray
    price: FloatArray
    slot: IntArray
    """Each column's place in the frontier. The remaining arrays are indexed by that place."""
    frontier: IntArray
    distance: FloatArray
    via_row: IntArray
    via_edge: IntArray


@kernel
def new_solver(rows: int, columns: int) -> Solver:
    return Solver(
        unset(rows),
        unset(columns),
        np.zeros(columns, np.float64),
        unset(columns),
        np.empty(columns, np.int32),
        np.empty(columns, np.float64),
        np.empty(columns, np.int32),
        np.empty(columns, np.int32),
    )


@inner
def _relax(row: int, base: float, graph: Graph, solver: Solver, scanned: int, reached: int) -> int:
    for edge in range(graph.starts[row], graph.starts[row + 1]):
        if graph.value[edge] <= 0.0:
            continue
        column = graph.column[edge]
        distance = base + solver.price[column] - graph.value[edge]
        slot = solver.slot[column]
        if slot == NONE:
            slot = reached
            reached += 1
            solver.slot[column] = slot
            solver.frontier[slot] = column
        elif slot < scanned or distance >= solver.distance[slot]:
            continue
        solver.distance[slot] = distance
        solver.via_row[slot] = row
        solver.via_edge[slot] = edge
    return reached


@inner
def _bring_nearest_forward(solver: Solver, scanned: int, reached: int) -> None:
    nearest = scanned
    for slot in range(scanned + 1, reached):
        if solver.distance[slot] < solver.distance[nearest]:
            nearest = slot
    a, b = scanned, nearest
    solver.frontier[a], solver.frontier[b] = solver.frontier[b], solver.frontier[a]
    solver.distance[a], solver.distance[b] = solver.distance[b], solver.distance[a]
    solver.via_row[a], solver.via_row[b] = solver.via_row[b], solver.via_row[a]
    solver.via_edge[a], solver.via_edge[b] = solver.via_edge[b], solver.via_edge[a]
    solver.slot[solver.frontier[a]], solver.slot[solver.frontier[b]] = a, b


@inner
def _augment(start: int, graph: Graph, solver: Solver) -> None:
    """Add a row. The cheapest path ends at a free column, or at a row that does best to go without."""
    scanned = reached = wide(0)
    row, base = start, 0.0
    loser, cost, column = start, 0.0, wide(NONE)
    while True:
        reached = _relax(row, base, graph, solver, scanned, reached)
        if scanned == reached:
            break
        _bring_nearest_forward(solver, scanned, reached)
        if solver.distance[scanned] >= cost:
            break
        nearest = solver.frontier[scanned]
        if solver.owner[nearest] == NONE:
            cost, column = solver.distance[scanned], nearest
            break
        row = solver.owner[nearest]
        base = solver.distance[scanned] + graph.value[solver.chosen[row]] - solver.price[nearest]
        scanned += 1
        if base < cost:
            loser, cost = row, base

    for slot in range(scanned):
        solver.price[solver.frontier[slot]] += cost - solver.distance[slot]
    if column == NONE and loser != start:
        column = graph.column[solver.chosen[loser]]
        solver.chosen[loser] = NONE
    while column != NONE:
        slot = solver.slot[column]
        row, given_up = solver.via_row[slot], solver.chosen[solver.via_row[slot]]
        solver.owner[column], solver.chosen[row] = row, solver.via_edge[slot]
        column = NONE if given_up == NONE else graph.column[given_up]
    for slot in range(reached):
        solver.slot[solver.frontier[slot]] = NONE


@inner
def assign(rows: IntArray, graph: Graph, solver: Solver) -> None:
    """Match these rows for the greatest total value, into `solver.chosen`.

    Edges of value 0 do not exist. On a tie, earlier rows and earlier edges win.
    """
    for row in rows:
        best, profit = NONE, 0.0
        for edge in range(graph.starts[row], graph.starts[row + 1]):
            gain = graph.value[edge] - solver.price[graph.column[edge]]
            if gain > profit:
                best, profit = edge, gain
        if best != NONE and solver.owner[graph.column[best]] != NONE:
            solver.chosen[row] = NONE
            _augment(wide(row), graph, solver)
        else:
            solver.chosen[row] = best
            if best != NONE:
                solver.owner[graph.column[best]] = row
    for row in rows:
        if solver.chosen[row] != NONE:
            column = graph.column[solver.chosen[row]]
            solver.owner[column], solver.price[column] = NONE, 0.0


@kernel
def best_partners(graph: Graph, columns: int) -> IntArray:
    """Each row's column in the greatest-weight matching, or NONE."""
    rows = len(graph.starts) - 1
    solver = new_solver(rows, columns)
    assign(counting(rows), graph, solver)
    partner = unset(rows)
    for row in range(rows):
        if solver.chosen[row] != NONE:
            partner[row] = graph.column[solver.chosen[row]]
    return partner
