"""Sparse overlaps, and the index that finds them, against trying every pair."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import naive
from tracktune.core.arrays import ints
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps, edge_rows


@given(
    st.integers(0, 2**32),
    st.integers(0, 300),
    st.sampled_from([1, 40, 2000]),
    st.sampled_from([ANY_OVERLAP, 0.2, 0.5, 0.8]),
)
def test_sparse_overlaps_equal_dense_ones_in_crowds_too(seed, count, extent, floor):
    random = np.random.default_rng(seed)
    frame = ints(np.sort(random.integers(0, 3, count)))
    box = random.uniform(0, (extent, extent, 60, 60), (count, 4))
    boxes = list(enumerate(box.tolist()))
    expected = [
        (row, column, overlap)
        for row, first in boxes
        for column, second in boxes
        if frame[row] == frame[column] and (overlap := naive.iou(first, second)) >= floor
    ]
    graph = box_overlaps(frame, box, frame, box, floor)
    assert list(zip(edge_rows(graph), graph.column, graph.value, strict=True)) == expected


@pytest.mark.parametrize("floor", [0.25, 0.5, 0.75])
def test_a_box_that_covers_just_the_floor_from_any_side_is_found(floor):
    part = 64 * floor
    rest = 64 - part
    sides = [(0, 0, part, 64), (rest, 0, part, 64), (0, 0, 64, part), (0, rest, 64, part)]
    others = np.array(3 * sides, float)  # enough to be looked up in the index
    graph = box_overlaps(ints([0]), np.array([[0.0, 0, 64, 64]]), ints(12 * [0]), others, floor)
    assert graph.value.tolist() == 12 * [floor]
