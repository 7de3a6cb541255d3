"""The overlaps of a linking's sources with the truth, in the two selections that the metrics read."""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import EPSILON, NONE, IntArray
from tracktune.core.compiled import kernel
from tracktune.core.overlaps import Graph, stack

STRONG_OVERLAP = 0.5 - EPSILON
"""Only HOTA looks at smaller overlaps."""


class TruthOverlaps(NamedTuple):
    """Each graph has a row for each source."""

    strong: Graph
    """Those of STRONG_OVERLAP or more. The columns are all truth rows."""
    scored: Graph | None
    """Those of any size, if HOTA is wanted. They are many, so the columns are the scored truth rows alone."""

    def followed_by(self, other: "TruthOverlaps") -> "TruthOverlaps":
        """The sources of this, and then those of the other."""
        scored = stack(self.scored, other.scored) if self.scored and other.scored else None
        return TruthOverlaps(strong=stack(self.strong, other.strong), scored=scored)

    def after_unused(self, sources: int) -> "TruthOverlaps":
        """With so many sources in front that have no overlaps. No edge is copied."""
        scored = _after_empty_rows(self.scored, sources) if self.scored else None
        return TruthOverlaps(strong=_after_empty_rows(self.strong, sources), scored=scored)


def _after_empty_rows(graph: Graph, rows: int) -> Graph:
    return graph._replace(starts=np.concatenate([np.zeros(rows, np.int32), graph.starts]))


@kernel
def select_overlaps(every: Graph, scored_number: IntArray) -> TruthOverlaps:
    """Both selections, from every overlap with every truth row.

    `scored_number` is (truth rows,): each row's place among the scored ones, or NONE.
    """
    strong = _room_for(every)
    scored = _room_for(every)
    strong_edges = 0
    scored_edges = 0
    for source in range(len(every.starts) - 1):
        for edge in range(every.starts[source], every.starts[source + 1]):
            truth_row = every.column[edge]
            overlap = every.value[edge]
            # The processor could not predict an `if` here. So each edge is written, and kept only by counting it.
            strong.column[strong_edges] = truth_row
            strong.value[strong_edges] = overlap
            strong_edges += overlap >= STRONG_OVERLAP
            scored.column[scored_edges] = scored_number[truth_row]
            scored.value[scored_edges] = overlap
            scored_edges += scored_number[truth_row] != NONE
        strong.starts[source + 1] = strong_edges
        scored.starts[source + 1] = scored_edges
    return TruthOverlaps(
        strong=Graph(strong.starts, strong.column[:strong_edges], strong.value[:strong_edges]),
        scored=Graph(scored.starts, scored.column[:scored_edges], scored.value[:scored_edges]),
    )


@kernel
def _room_for(graph: Graph) -> Graph:
    return Graph(
        starts=np.zeros(len(graph.starts), np.int32),
        column=np.empty(len(graph.column), np.int32),
        value=np.empty(len(graph.value), np.float64),
    )
