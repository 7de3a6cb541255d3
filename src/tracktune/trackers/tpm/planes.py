"""Solves Eq. 3: puts the ends and starts of tracklets on planes.

Two nodes on one plane cost -2 W W S if one may continue the other (Eq. 4) and +2 W W S if they are like sides (Eq. 5,
which counts each pair twice). Each plane costs lambda_p. That is correlation clustering, which is NP-hard, so this is a
local search: it moves nodes and linked pairs, merges and dissolves planes, and restarts as often as a fixed amount of
work allows. A node is one side of a tracklet, as in `affinity.py`; it may also be on no plane, at no cost.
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
CHEAP_PLANE = 1e-6
"""Some starts first search with this as lambda_p, to find the planes that pay only once they have several pairs."""


class Planes(NamedTuple):
    """The state of the local search."""

    of_node: IntArray
    """(nodes,) the plane, or NONE."""
    size: IntArray
    """(planes,) how many nodes are on each."""
    pull: FloatArray
    """(planes,) working memory: what the nodes in hand would cost on each plane. All 0 between moves."""
    used: IntArray
    """One number: planes from this one on are empty."""
    patience: IntArray
    """(nodes,) for how many more rounds each node is worth trying. It is renewed when a neighbour moves."""


def build_planes(links: Graph, conflicts: Conflicts, lambda_p: float) -> IntArray:
    """(nodes,) the plane of each, or NONE, in the cheapest arrangement that the search finds. It is repeatable.

    Args:
        links: From each tracklet to those that may follow it, with their terms of Eq. 4.
        conflicts: The terms of Eq. 5.
        lambda_p: The cost of a plane.
    """
    nodes = 2 * (len(links.starts) - 1)
    link_count = len(links.value)
    best_plane = np.full(nodes, NONE, np.int32)
    least_cost = 0.0
    if not link_count:
        return best_plane

    # The pairs of nodes that cost something on one plane: the links, then the conflicts.
    end = ints(2 * edge_rows(links) + END)
    start = ints(2 * links.column + START)
    first = np.concatenate([end, conflicts.first])
    second = np.concatenate([start, conflicts.second])
    pair_cost = 2.0 * np.concatenate([-links.value, conflicts.value])
    costs = _in_both_directions(first, second, pair_cost, nodes)

    random = np.random.default_rng(0)
    for attempt in range(min(MOST_STARTS, 1 + RESTART_WORK // link_count)):
        # The first attempt tries the strongest links first. The others shuffle that order.
        noise = random.random(link_count) if attempt else 1.0
        order = np.argsort(-links.value * noise, kind="stable")
        plane = np.full(nodes, NONE, np.int32)
        if attempt > 1:  # start with about half of the links strewn over one, two or three planes
            strewn = order[random.random(link_count) < 0.5]
            their_plane = random.integers(0, 1 + attempt % 3, len(strewn))
            plane[end[strewn]] = their_plane
            plane[start[strewn]] = their_plane
        _search(plane, costs, end[order], start[order], lambda_p, start_cheap=attempt % 4 == 0)

        together = (plane[first] == plane[second]) & (plane[first] != NONE)
        plane_count = len(np.unique(plane[plane != NONE]))
        cost = pair_cost[together].sum() + lambda_p * plane_count
        if cost < least_cost - GAIN:
            best_plane = plane
            least_cost = cost
    return best_plane


def _in_both_directions(first: IntArray, second: IntArray, value: FloatArray, nodes: int) -> Graph:
    """A graph with an edge from each pair's first node to its second, and one back."""
    order, starts = grouped(np.concatenate([first, second]), nodes)
    return Graph(starts=starts, column=np.concatenate([second, first])[order], value=floats(np.tile(value, 2)[order]))


@inner
def _put(node: int, plane: int, planes: Planes) -> None:
    """Move a node to a plane, or with NONE, off its plane."""
    if planes.of_node[node] != NONE:
        planes.size[planes.of_node[node]] -= 1
    planes.of_node[node] = plane
    if plane != NONE:
        planes.size[plane] += 1
        planes.used[0] = max(planes.used[0], plane + 1)


@inner
def _wake_neighbours(node: int, costs: Graph, planes: Planes) -> None:
    """Have a node that has moved, and its neighbours, tried again: in what is left of this round, and in the next."""
    planes.patience[node] = 2
    for edge in range(costs.starts[node], costs.starts[node + 1]):
        planes.patience[costs.column[edge]] = 2


@inner
def _add_pull(node: int, costs: Graph, planes: Planes) -> None:
    for edge in range(costs.starts[node], costs.starts[node + 1]):
        plane = planes.of_node[costs.column[edge]]
        if plane != NONE:
            planes.pull[plane] += costs.value[edge]


@inner
def _lift(node: int, costs: Graph, planes: Planes, lambda_p: float) -> float:
    """Take a node off its plane, and return what it cost there."""
    plane = wide(planes.of_node[node])
    if plane == NONE:
        return 0.0
    _put(node, wide(NONE), planes)
    cost = 0.0 if planes.size[plane] else lambda_p  # the last node on a plane bears the cost of the plane
    for edge in range(costs.starts[node], costs.starts[node + 1]):
        if planes.of_node[costs.column[edge]] == plane:
            cost += costs.value[edge]
    return cost


@inner
def _cheapest_plane(planes: Planes, lambda_p: float) -> tuple[int, float]:
    """The plane with the least `pull`, and that cost. An empty plane stands for a new one. `pull` is cleared."""
    best_plane = wide(NONE)
    least_cost = np.inf
    for plane in range(planes.used[0] + 1):
        cost = planes.pull[plane] if planes.size[plane] else lambda_p
        planes.pull[plane] = 0.0
        if cost < least_cost:
            best_plane = plane
            least_cost = cost
    return best_plane, least_cost


@inner
def _move_node(node: int, costs: Graph, planes: Planes, lambda_p: float) -> bool:
    """Move a node to its cheapest plane, or to none, if that gains. Returns whether it does."""
    old_plane = wide(planes.of_node[node])
    old_cost = _lift(node, costs, planes, lambda_p)
    _add_pull(node, costs, planes)
    plane, cost = _cheapest_plane(planes, lambda_p)
    if cost >= 0.0:
        plane = wide(NONE)
        cost = 0.0
    gains = cost < old_cost - GAIN
    _put(node, plane if gains else old_plane, planes)
    return gains


@inner
def _move_pair(end: int, start: int, costs: Graph, planes: Planes, lambda_p: float) -> bool:
    """Move both nodes of a link to their cheapest plane, if that gains. Returns whether it does."""
    old_end_plane = wide(planes.of_node[end])
    old_start_plane = wide(planes.of_node[start])
    old_cost = _lift(end, costs, planes, lambda_p) + _lift(start, costs, planes, lambda_p)
    _add_pull(end, costs, planes)
    _add_pull(start, costs, planes)
    plane, cost = _cheapest_plane(planes, lambda_p)
    for edge in range(costs.starts[end], costs.starts[end + 1]):
        if costs.column[edge] == start:  # the link itself, which is in no pull since both its nodes are lifted
            cost += costs.value[edge]
    gains = cost < old_cost - GAIN
    _put(end, plane if gains else old_end_plane, planes)
    _put(start, plane if gains else old_start_plane, planes)
    return gains


@inner
def _merge_or_dissolve(plane: int, costs: Graph, planes: Planes, lambda_p: float) -> bool:
    """Move all the nodes of a plane to another one, or to none, if that gains. Returns whether it does."""
    for node in range(len(planes.of_node)):
        if planes.of_node[node] == plane:
            _add_pull(node, costs, planes)
    dissolving_gain = planes.pull[plane] / 2 + lambda_p  # the pull has each of the plane's own pairs twice
    planes.pull[plane] = np.inf  # it cannot merge with itself
    other_plane, cost = _cheapest_plane(planes, lambda_p)
    merging_gain = lambda_p - cost
    if max(merging_gain, dissolving_gain) <= GAIN:
        return False
    new_plane = other_plane if merging_gain >= dissolving_gain else wide(NONE)
    for node in range(len(planes.of_node)):
        if planes.of_node[node] == plane:
            _put(node, new_plane, planes)
            _wake_neighbours(node, costs, planes)
    return True


@inner
def _descend(costs: Graph, ends: IntArray, starts: IntArray, planes: Planes, lambda_p: float) -> None:
    """Try the links, the nodes and the planes in rounds, until a round gains nothing."""
    for node in range(len(planes.of_node)):
        planes.patience[node] = 1
    improved = True
    while improved:
        improved = False
        for link in range(len(ends)):
            end = wide(ends[link])
            start = wide(starts[link])
            worth_trying = planes.patience[end] + planes.patience[start] > 0
            if worth_trying and _move_pair(end, start, costs, planes, lambda_p):
                _wake_neighbours(end, costs, planes)
                _wake_neighbours(start, costs, planes)
                improved = True
        for node in range(len(planes.of_node)):
            if planes.patience[node]:
                planes.patience[node] -= 1
                if _move_node(node, costs, planes, lambda_p):
                    _wake_neighbours(node, costs, planes)
                    improved = True
        for plane in range(planes.used[0]):
            if planes.size[plane] > 0 and _merge_or_dissolve(plane, costs, planes, lambda_p):
                improved = True


@kernel
def _search(
    plane: IntArray, costs: Graph, ends: IntArray, starts: IntArray, lambda_p: float, start_cheap: bool
) -> None:
    """Improve each node's `plane`, in place. `ends` and `starts` are the nodes of the links, in the order to try."""
    nodes = len(plane)
    planes = Planes(
        of_node=plane,
        size=np.zeros(nodes + 2, np.int32),
        pull=np.zeros(nodes + 2, np.float64),
        used=np.zeros(1, np.int32),
        patience=np.empty(nodes, np.int32),
    )
    for node in range(nodes):  # put each node where it is, which counts it
        given_plane = wide(plane[node])
        plane[node] = NONE
        _put(node, given_plane, planes)
    if start_cheap:
        _descend(costs, ends, starts, planes, min(lambda_p, CHEAP_PLANE))
    _descend(costs, ends, starts, planes, lambda_p)
