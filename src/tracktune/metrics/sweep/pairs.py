"""A linking's overlaps with the truth, sorted by track, each labelled with its (track, object) pair."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, IntArray
from tracktune.core.compiled import kernel
from tracktune.core.indexing import grouped, unset
from tracktune.core.overlaps import Graph
from tracktune.metrics.sweep.output import Objects, Output


class Pairs(NamedTuple):
    overlaps: Graph
    """Output rows by truth rows."""
    pair: IntArray
    """(edges,)"""
    unit: IntArray
    """(rows,)"""
    track_rows: IntArray
    """(tracks + 1,) where each track's rows start."""
    track_pairs: IntArray
    """(tracks + 1,) where each track's pairs start."""
    object: IntArray
    """(pairs,)"""


@kernel
def find_pairs(output: Output, overlaps: Graph, objects: Objects, floor: float) -> Pairs:
    order, track_rows = grouped(output.track, output.track_count)
    most = 0
    for source in output.source:
        most += overlaps.starts[source + 1] - overlaps.starts[source]
    starts, column, value = np.zeros(len(order) + 1, np.int32), np.empty(most, np.int32), np.empty(most, np.float64)
    pair, pair_object, unit = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(len(order), np.int32)
    track_pairs, pair_of_object = np.zeros(output.track_count + 1, np.int32), unset(len(objects.boxes))
    edges = pairs = 0
    for track in range(output.track_count):
        for at in range(track_rows[track], track_rows[track + 1]):
            source, unit[at] = output.source[order[at]], output.unit[order[at]]
            for edge in range(overlaps.starts[source], overlaps.starts[source + 1]):
                target = objects.of_row[overlaps.column[edge]]
                if target == NONE or overlaps.value[edge] < floor:
                    continue
                if pair_of_object[target] < track_pairs[track]:
                    pair_of_object[target], pair_object[pairs] = pairs, target
                    pairs += 1
                column[edges], value[edges] = overlaps.column[edge], overlaps.value[edge]
                pair[edges] = pair_of_object[target]
                edges += 1
            starts[at + 1] = edges
        track_pairs[track + 1] = pairs
    graph = Graph(starts, column[:edges], value[:edges])
    return Pairs(graph, pair[:edges], unit, track_rows, track_pairs, pair_object[:pairs])
