"""Solves Eq. 3: puts the ends and starts of tracklets on planes.

Two nodes on one plane cost -2 W W S if one may continue the other (Eq. 4) and +2 W W S if they are like sides (Eq. 5,
which counts each pair twice). Each plane costs lambda_p. That is correlation clustering, which is NP-hard, so this is a
local search: it moves nodes and linked pairs, merges and dissolves planes, and restarts as often as a fixed amount of
work allows.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray, floats, ints, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import grouped
from tracktune.core.overlaps import Graph, edge_rows
from tracktune.trackers.stages.gaps import END, START
from tracktune.trackers.tpm.affinity import Conflicts

RESTART_WORK = 2000
"""Divided by the number of links, this is how often the search starts."""
MOST_STARTS = 60
GAIN = 1e-12
"""A move must gain this much, or rounding could keep the search going round."""


class Planes(NamedTuple):
    of_node: IntArray
    size: IntArray
    pull: FloatArray
    """Working memory: what the nodes in hand would cost on each plane."""
    used: IntArray
    """One number: planes from this one on are empty."""
    patience: IntArray
    """For how many more rounds each node is worth trying. It is renewed when a neighbour moves."""


def build_planes(links: Graph, conflicts: Conflicts, lambda_p: float) -> IntArray:
    """The plane of node 2 * tracklet + side, or NONE."""
    nodes = 2 * (len(links.starts) - 1)
    end, start = ints(2 * edge_rows(links) + END), ints(2 * links.column + START)
    first, second = np.concatenate([end, conflicts.first]), np.concatenate([start, conflicts.second])
    cost = 2.0 * np.concatenate([-links.value, conflicts.value])
    order, starts = grouped(np.concatenate([first, second]), nodes)
    costs = Graph(starts, np.concatenate([second, first])[order], floats(np.tile(cost, 2)[order]))

    best, least = np.full(nodes, NONE, np.int32), 0.0
    random = np.random.default_rng(0)
    for attempt in range(min(MOST_STARTS, 1 + RESTART_WORK // max(len(end), 1)) if len(end) else 0):
        strongest_first = np.argsort(-links.value * (random.random(len(end)) if attempt else 1.0), kind="stable")
        # Planes that pay only once they have several pairs are found by starting with cheap planes.
        plane = np.full(nodes, NONE, np.int32)
        if attempt > 1:
            some = strongest_first[random.random(len(end)) < 0.5]
            plane[end[some]] = plane[start[some]] = random.integers(0, 1 + attempt % 3, len(some))
        _search(plane, costs, (end[strongest_first], start[strongest_first]), lambda_p, attempt % 4 == 0)
        together = (plane[first] == plane[second]) & (plane[first] != NONE)
        total = cost[together].sum() + lambda_p * len(np.unique(plane[plane != NONE]))
        if total < least - GAIN:
            best, least = plane, total
    return best


@inner
def _put(node: int, plane: int, planes: Planes) -> None:
    if planes.of_node[node] != NONE:
        planes.size[planes.of_node[node]] -= 1
    planes.of_node[node] = plane
    if plane != NONE:
        planes.size[plane] += 1
        planes.used[0] = max(planes.used[0], plane + 1)


@inner
def _wake_neighbours(node: int, costs: Graph, planes: Planes) -> None:
    planes.patience[node] = 2
    for edge in range(costs.starts[node], costs.starts[node + 1]):
        planes.patience[costs.column[edge]] = 2


@inner
def _add_pull(node: int, costs: Graph, planes: Planes) -> None:
    for edge in range(costs.starts[node], costs.starts[node + 1]):
        if planes.of_node[costs.column[edge]] != NONE:
            planes.pull[planes.of_node[costs.column[edge]]] += costs.value[edge]


@inner
def _lift(node: int, costs: Graph, planes: Planes, lambda_p: float) -> float:
    """Take a node off its plane, and return what it cost there."""
    plane = wide(planes.of_node[node])
    if plane == NONE:
        return 0.0
    _put(node, wide(NONE), planes)
    cost = 0.0 if planes.size[plane] else lambda_p
    for edge in range(costs.starts[node], costs.starts[node + 1]):
        if planes.of_node[costs.column[edge]] == plane:
            cost += costs.value[edge]
    return cost


@inner
def _cheapest_plane(planes: Planes, lambda_p: float) -> tuple[int, float]:
    """By `pull`, which is cleared. An empty plane stands for a new one."""
    best, least = wide(NONE), np.inf
    for plane in range(planes.used[0] + 1):
        cost = planes.pull[plane] if planes.size[plane] else lambda_p
        planes.pull[plane] = 0.0
        if cost < least:
            best, least = plane, cost
    return best, least


@inner
def _move_node(node: int, costs: Graph, planes: Planes, lambda_p: float) -> bool:
    old, was = wide(planes.of_node[node]), _lift(node, costs, planes, lambda_p)
    _add_pull(node, costs, planes)
    plane, cost = _cheapest_plane(planes, lambda_p)
    if cost >= 0.0:
        plane, cost = wide(NONE), 0.0
    _put(node, plane if cost < was - GAIN else old, planes)
    return cost < was - GAIN


@inner
def _move_pair(end: int, start: int, costs: Graph, planes: Planes, lambda_p: float) -> bool:
    old_end, old_start = wide(planes.of_node[end]), wide(planes.of_node[start])
    was = _lift(end, costs, planes, lambda_p) + _lift(start, costs, planes, lambda_p)
    _add_pull(end, costs, planes)
    _add_pull(start, costs, planes)
    plane, cost = _cheapest_plane(planes, lambda_p)
    for edge in range(costs.starts[end], costs.starts[end + 1]):
        if costs.column[edge] == start:
            cost += costs.value[edge]
    better = cost < was - GAIN
    _put(end, plane if better else old_end, planes)
    _put(start, plane if better else old_start, planes)
    return better


@inner
def _merge_or_dissolve(plane: int, costs: Graph, planes: Planes, lambda_p: float) -> bool:
    for node in range(len(planes.of_node)):
        if planes.of_node[node] == plane:
            _add_pull(node, costs, planes)
    own_cost = planes.pull[plane] / 2 + lambda_p
    planes.pull[plane] = np.inf
    other, cost = _cheapest_plane(planes, lambda_p)
    if max(lambda_p - cost, own_cost) <= GAIN:
        return False
    for node in range(len(planes.of_node)):
        if planes.of_node[node] == plane:
            _put(node, other if lambda_p - cost >= own_cost else wide(NONE), planes)
            _wake_neighbours(node, costs, planes)
    return True


@inner
def _descend(costs: Graph, end: IntArray, start: IntArray, planes: Planes, lambda_p: float) -> None:
    improved = True
    for node in range(len(planes.of_node)):
        planes.patience[node] = 1
    while improved:
        improved = False
        for link in range(len(end)):
            first, second = wide(end[link]), wide(start[link])
            if planes.patience[first] + planes.patience[second] and _move_pair(first, second, costs, planes, lambda_p):
                _wake_neighbours(first, costs, planes)
                _wake_neighbours(second, costs, planes)
                improved = True
        for node in range(len(planes.of_node)):
            if planes.patience[node]:
                planes.patience[node] -= 1
                if _move_node(node, costs, planes, lambda_p):
                    _wake_neighbours(node, costs, planes)
                    improved = True
        for plane in range(planes.used[0]):
            improved |= planes.size[plane] > 0 and _merge_or_dissolve(plane, costs, planes, lambda_p)


@kernel
def _search(
    plane: IntArray, costs: Graph, links: tuple[IntArray, IntArray], lambda_p: float, start_cheap: bool
) -> None:
    """Improve each node's `plane`, in place."""
    (end, start), nodes = links, len(plane)
    size, pull = np.zeros(nodes + 2, np.int32), np.zeros(nodes + 2, np.float64)
    planes = Planes(plane, size, pull, np.zeros(1, np.int32), np.empty(nodes, np.int32))
    for node in range(nodes):
        first, plane[node] = wide(plane[node]), NONE
        _put(node, first, planes)
    if start_cheap:
        _descend(costs, end, start, planes, min(lambda_p, 1e-6))
    _descend(costs, end, start, planes, lambda_p)
