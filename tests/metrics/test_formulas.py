"""Metrics from counts."""

import numpy as np

from tracktune.metrics.counts import FP, Depth
from tracktune.metrics.formulas import METRICS


def test_without_truth_mota_is_a_zero_without_a_sign():
    counts = np.zeros((Depth.CLEAR, 1))
    counts[FP] = 3
    assert f"{METRICS['MOTA'](counts):.1f}" == "0.0"
