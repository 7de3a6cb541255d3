import numpy as np
import pandas as pd
import pytest

import tracktune
from tracktune.metrics.formulas import METRICS


def assert_same_figures(ours, theirs):
    """Every figure of `theirs`: counts exactly, ratios to 1e-9."""
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=1e-9, rel=0)


def assert_same_table(path, other):
    pd.testing.assert_frame_equal(pd.read_parquet(path), pd.read_parquet(other), check_exact=True)


def figures_of(row):
    return {name: value for name, value in row.items() if name in METRICS}


def table_rows(result):
    return pd.read_parquet(result.table).to_dict("records")


def tracked(rows, tracker, size=None, frames=None, **params):
    """A tracker's output for detections in memory, in the order and with the columns of the naive trackers'."""
    names = ("frame", "id", "left", "top", "width", "height", "score", "class")
    detections = dict(zip(names, rows.T, strict=False))
    # The naive trackers link across classes and vote.
    config = {"tracker": tracker, "params": params, "provenance": {"merge_classes": True}}
    output = tracktune.track_detections(config, detections, size=size, frames=frames)
    return np.array(sorted(zip(*(output[name].tolist() for name in names), strict=True))).reshape(-1, len(names))
