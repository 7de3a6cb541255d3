"""Putting rows in frame order."""

import numpy as np

from tracktune.core.rows import Rows


def test_rows_of_one_frame_keep_their_order():
    rows = Rows.of(np.array([4, 0, 4, 2, 0]), np.ones((5, 4)), identity=np.array([9, 8, 7, 6, 5]))
    assert rows.by_frame().identity.tolist() == [8, 5, 6, 9, 7]
    assert rows.frame_order(np.array([True, False, True, False, True])).tolist() == [4, 0, 2]


def test_no_rows_can_be_sorted_too():
    assert len(Rows.empty().by_frame()) == 0
