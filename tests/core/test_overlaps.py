"""Sparse overlaps, and the index that finds them, against trying every pair."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support import naive
from tracktune.core.arrays import ints
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps, edge_rows


@given(st.integers(0, 2**32), st.integers(0, 300), st.sampled_from([1, 40, 2000]))
def test_sparse_overlaps_equal_dense_ones_in_crowds_too(seed, count, extent):
    random = np.random.default_rng(seed)
    frame = ints(np.sort(random.integers(0, 3, count)))
    box = random.uniform(0, (extent, extent, 60, 60), (count, 4))
    boxes = list(enumerate(box.tolist()))
    expected = [
        (row, column, overlap)
        for row, first in boxes
        for column, second in boxes
        if frame[row] == frame[column] and (overlap := naive.iou(first, second))
    ]
    graph = box_overlaps(frame, box, frame, box, ANY_OVERLAP)
    assert list(zip(edge_rows(graph), graph.column, graph.value, strict=True)) == expected
