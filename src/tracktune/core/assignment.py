"""The greatest-weight matching of a sparse graph, in which any row or column may stay unmatched.

This is the Hungarian method in the shortest-augmenting-path form of Jonker and Volgenant (1987). Rows are added one at
a time. Each column has a *price*. A row's *profit* on an edge is the edge's value less its column's price, and a row
that *goes without* a column has a profit of 0. After each row:

1. no row added so far could raise its profit by taking another column or by going without;
2. no price is negative, and a free column's price is 0.

That makes the matching the best one. By (1), an edge is worth at most its row's profit plus its column's price, so no
matching is worth more than all profits plus all prices. By (2), ours is worth exactly that.

A new row whose most profitable column is free takes it, at the cost of one look at its edges. Otherwise it displaces a
row, which may displace another: an *augmenting path*. The path ends at a free column, or at a row that goes without.
Dijkstra's search finds the cheapest such path, and it reaches only the rows that compete.

docs/kernels.md has a worked example.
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
    """The answer and the working memory of `assign`, which leaves it ready for the next problem."""

    chosen: IntArray
    """(rows,) the answer: each row's edge, or NONE."""
    owner: IntArray
    """(columns,) the row that holds the column, or NONE."""
    price: FloatArray
    """(columns,)"""
    slot: IntArray
    """(columns,) the column's place in the frontier, or NONE. The remaining arrays are indexed by that place."""
    frontier: IntArray
    """The columns that the search has reached. The *settled* ones, whose distance is final, come first."""
    distance: FloatArray
    """The cost of the cheapest known path that takes the column, plus the column's price."""
    via_row: IntArray
    """The row that takes the column on that path."""
    via_edge: IntArray
    """The edge by which it does."""


@kernel
def new_solver(rows: int, columns: int) -> Solver:
    """A solver for any number of problems, one after another, of at most this size."""
    return Solver(
        chosen=unset(rows),
        owner=unset(columns),
        price=np.zeros(columns, np.float64),
        slot=unset(columns),
        frontier=np.empty(columns, np.int32),
        distance=np.empty(columns, np.float64),
        via_row=np.empty(columns, np.int32),
        via_edge=np.empty(columns, np.int32),
    )


@kernel
def best_partners(graph: Graph, columns: int) -> IntArray:
    """(rows,) each row's column in the greatest-weight matching, or NONE."""
    rows = len(graph.starts) - 1
    solver = new_solver(rows, columns)
    assign(counting(rows), graph, solver)
    partner = unset(rows)
    for row in range(rows):
        if solver.chosen[row] != NONE:
            partner[row] = graph.column[solver.chosen[row]]
    return partner


@inner
def assign(rows: IntArray, graph: Graph, solver: Solver) -> None:
    """Match these rows of the graph for the greatest total value, into `solver.chosen`.

    Edges of value 0 do not exist. On a tie, earlier rows and earlier edges win.
    """
    for row in rows:
        best_edge = NONE
        best_profit = 0.0
        for edge in range(graph.starts[row], graph.starts[row + 1]):
            profit = graph.value[edge] - solver.price[graph.column[edge]]
            if profit > best_profit:
                best_edge = edge
                best_profit = profit
        if best_edge == NONE:
            solver.chosen[row] = NONE
        elif solver.owner[graph.column[best_edge]] == NONE:
            solver.chosen[row] = best_edge
            solver.owner[graph.column[best_edge]] = row
        else:
            solver.chosen[row] = NONE
            _augment(wide(row), graph, solver)

    # Only matched columns have an owner or a price, so this clears them all.
    for row in rows:
        if solver.chosen[row] != NONE:
            column = graph.column[solver.chosen[row]]
            solver.owner[column] = NONE
            solver.price[column] = 0.0


@inner
def _augment(new_row: int, graph: Graph, solver: Solver) -> None:
    """Add a row along the cheapest augmenting path.

    A path's cost is the value of the edges that it gives up, less that of the edges that it takes. By invariant (1), a
    column's distance never falls along a path, which is what Dijkstra's search needs.
    """
    # The best path so far ends at `last_column`, or else with `loser` going without. At first, nothing changes.
    best_cost = 0.0
    loser = new_row
    last_column = wide(NONE)

    # `row` holds no column, and `row_cost` is the cost of the path that left it so.
    row = new_row
    row_cost = 0.0
    settled = wide(0)
    reached = wide(0)
    while True:
        reached = _extend_frontier(row, row_cost, graph, solver, settled, reached)
        if settled == reached:
            break
        _bring_nearest_forward(solver, settled, reached)
        column = solver.frontier[settled]
        distance = solver.distance[settled]
        if distance >= best_cost:
            break
        if solver.owner[column] == NONE:
            best_cost = distance
            last_column = column
            break
        settled += 1
        row = solver.owner[column]
        row_cost = distance + graph.value[solver.chosen[row]] - solver.price[column]
        if row_cost < best_cost:
            best_cost = row_cost
            loser = row

    # The contested columns become just so much dearer that every row is content once the path is applied.
    for slot in range(settled):
        solver.price[solver.frontier[slot]] += best_cost - solver.distance[slot]

    if last_column == NONE and loser != new_row:
        last_column = graph.column[solver.chosen[loser]]
        solver.chosen[loser] = NONE
    _apply_path(last_column, graph, solver)

    for slot in range(reached):
        solver.slot[solver.frontier[slot]] = NONE


@inner
def _extend_frontier(row: int, row_cost: float, graph: Graph, solver: Solver, settled: int, reached: int) -> int:
    """Try each column as the next step of the path to `row`. Returns the frontier's new size."""
    for edge in range(graph.starts[row], graph.starts[row + 1]):
        if graph.value[edge] <= 0.0:
            continue
        column = graph.column[edge]
        distance = row_cost + solver.price[column] - graph.value[edge]
        slot = solver.slot[column]
        if slot == NONE:
            slot = reached
            reached += 1
            solver.slot[column] = slot
            solver.frontier[slot] = column
        elif slot < settled or distance >= solver.distance[slot]:
            continue
        solver.distance[slot] = distance
        solver.via_row[slot] = row
        solver.via_edge[slot] = edge
    return reached


@inner
def _bring_nearest_forward(solver: Solver, first: int, reached: int) -> None:
    """Swap the nearest of the unsettled columns into slot `first`, the first of theirs."""
    nearest = first
    for slot in range(first + 1, reached):
        if solver.distance[slot] < solver.distance[nearest]:
            nearest = slot
    solver.frontier[first], solver.frontier[nearest] = solver.frontier[nearest], solver.frontier[first]
    solver.distance[first], solver.distance[nearest] = solver.distance[nearest], solver.distance[first]
    solver.via_row[first], solver.via_row[nearest] = solver.via_row[nearest], solver.via_row[first]
    solver.via_edge[first], solver.via_edge[nearest] = solver.via_edge[nearest], solver.via_edge[first]
    solver.slot[solver.frontier[first]] = first
    solver.slot[solver.frontier[nearest]] = nearest


@inner
def _apply_path(column: int, graph: Graph, solver: Solver) -> None:
    """From the path's last column back to the new row: each row takes its new column, and hands on its old one."""
    while column != NONE:
        slot = solver.slot[column]
        row = solver.via_row[slot]
        old_edge = solver.chosen[row]
        solver.owner[column] = row
        solver.chosen[row] = solver.via_edge[slot]
        column = NONE if old_edge == NONE else graph.column[old_edge]
