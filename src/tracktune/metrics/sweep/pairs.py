"""A linking's overlaps with the truth, sorted by track, each labelled with its (track, object) pair.

HOTA and the identity metrics add up over pairs. Few pairs ever overlap, so only those get a number.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, IntArray
from tracktune.core.compiled import kernel
from tracktune.core.indexing import grouped, unset
from tracktune.core.overlaps import Graph
from tracktune.metrics.sweep.output import Objects, Output, edge_count


class Pairs(NamedTuple):
    """The output rows by track and then by frame, and the pairs by track."""

    overlaps: Graph
    """Those rows by truth rows."""
    pair: IntArray
    """(edges,) the pair that the overlap belongs to."""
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
    """The pairs that overlap by `floor` or more on some frame. `overlaps` is sources by truth rows."""
    order, track_rows = grouped(output.track, output.track_count)
    most_edges = edge_count(output.source, overlaps)
    starts = np.zeros(len(order) + 1, np.int32)
    column = np.empty(most_edges, np.int32)
    value = np.empty(most_edges, np.float64)
    pair = np.empty(most_edges, np.int32)
    unit = np.empty(len(order), np.int32)
    track_pairs = np.zeros(output.track_count + 1, np.int32)
    pair_object = np.empty(most_edges, np.int32)
    latest_pair = unset(len(objects.boxes))
    edges = 0
    pairs = 0
    for track in range(output.track_count):
        for row in range(track_rows[track], track_rows[track + 1]):
            source = output.source[order[row]]
            unit[row] = output.unit[order[row]]
            for edge in range(overlaps.starts[source], overlaps.starts[source + 1]):
                target = objects.of_row[overlaps.column[edge]]
                if target == NONE or overlaps.value[edge] < floor:
                    continue
                if latest_pair[target] < track_pairs[track]:  # the object has not met this track yet
                    latest_pair[target] = pairs
                    pair_object[pairs] = target
                    pairs += 1
                column[edges] = overlaps.column[edge]
                value[edges] = overlaps.value[edge]
                pair[edges] = latest_pair[target]
                edges += 1
            starts[row + 1] = edges
        track_pairs[track + 1] = pairs
    return Pairs(
        overlaps=Graph(starts, column[:edges], value[:edges]),
        pair=pair[:edges],
        unit=unit,
        track_rows=track_rows,
        track_pairs=track_pairs,
        object=pair_object[:pairs],
    )
