"""The rows and columns of the table of best settings."""

import csv
import io

import pandas as pd

from tests.support.awkward import SEARCH_NAME


def test_a_row_has_settings_then_metrics_and_references_have_their_rank(awkward_search, awkward_store, cli):
    rows = list(csv.DictReader(io.StringIO(cli("report", SEARCH_NAME, "--format", "csv").out)))
    assert len(rows) == 6
    winner, reference, published = rows[:3]

    names = ["Tracker", "Detector", "Objective", "Setting"]
    assert list(winner)[:9] == [*names, "sigma_l", "sigma_h", "sigma_iou", "t_min", "Value"]
    assert float(winner["MOTA"]) == awkward_search.best[0].value
    better_points = (pd.read_parquet(awkward_search.table)["MOTA"] > float(reference["MOTA"])).sum()
    assert better_points > 0
    assert int(reference["Rank"]) == 1 + better_points
    assert published["MOTA"] == "12.34"
