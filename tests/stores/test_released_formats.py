"""A store that a release wrote opens whole, and answers as it did then."""

import csv
import io
import json
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import yaml

import tracktune
from tests.stores.write import MODEL, NEW_OBJECTIVE, ORIGIN, SPECS, logged_runs
from tracktune.results.store import FORMAT

ARCHIVES = sorted(Path(__file__).parent.glob("format-*.tar.xz"))
every_search = pytest.mark.parametrize("name", SPECS)


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name)
def expected(request, monkeypatch):
    """Unpacks the store, far from its data, and gives what its release answered."""
    with tarfile.open(request.param) as archive:
        archive.extractall(filter="data")
    monkeypatch.setenv("TRACKTUNE_STORE", "store")
    return json.loads(Path("expected.json").read_text())


@pytest.fixture
def data_at_hand(expected):
    """The records name the data and the plug-in by absolute paths, which must become this test's own."""
    for record in Path("store").glob("searches/*/search.json"):
        record.write_text(record.read_text().replace(str(ORIGIN), str(Path.cwd())))


def assert_same_cells(report, stored, may_be_empty=()):
    """A later release may add columns."""
    rows, stored_rows = (list(csv.DictReader(io.StringIO(text))) for text in (report, stored))
    assert len(rows) == len(stored_rows) > 0
    for row, stored_row in zip(rows, stored_rows, strict=True):
        columns = [column for column in stored_row if row.get(column) or column not in may_be_empty]
        assert {column: row[column] for column in columns} == {column: stored_row[column] for column in columns}


def test_there_is_an_archive_of_every_format():
    assert [path.name for path in ARCHIVES] == [f"format-{number}.tar.xz" for number in range(1, FORMAT + 1)]


@every_search
def test_the_report_is_the_same(expected, name, cli):
    assert_same_cells(cli("report", name, "--format", "csv").out, expected["searches"][name]["report"])
    cli("report", name, "--html", "report.html")
    assert f"{expected['searches'][name]['config']['provenance']['value']:.2f}" in Path("report.html").read_text()


@every_search
def test_a_new_objective_is_ranked_without_the_data(expected, name, cli):
    report = cli("report", name, "--format", "csv", "--objective", NEW_OBJECTIVE).out
    not_stored = ("HOTA", "DetA", "AssA", "Validation")
    assert_same_cells(report, expected["searches"][name]["new objective"], may_be_empty=not_stored)


@every_search
def test_a_new_objective_gets_every_metric_with_the_data(expected, data_at_hand, name, cli):
    report = cli("report", name, "--format", "csv", "--objective", NEW_OBJECTIVE).out
    assert_same_cells(report, expected["searches"][name]["new objective"])


@every_search
def test_the_export_is_the_same_and_scores_what_it_promises(expected, data_at_hand, name, cli):
    stored = expected["searches"][name]["config"]
    cli("export", name, "-o", "best.yaml")
    config = yaml.safe_load(Path("best.yaml").read_text())
    assert config["params"] == stored["params"]
    assert config["provenance"].items() >= stored["provenance"].items()
    data = tracktune.Data("data", sequences=tuple(stored["provenance"]["sequences"]))
    assert tracktune.evaluate(data, config="best.yaml").metrics.items() >= stored["provenance"]["metrics"].items()


def test_mlflow_has_every_run_and_the_registered_model_tracks(expected, cli, monkeypatch):
    import mlflow.pyfunc

    cli("export", "grid", "-o", "best.yaml", "--register", "another")
    runs = logged_runs("store")
    assert runs.items() >= expected["runs"].items()
    assert sum("report.html" in run["artifacts"] for run in runs.values()) == len(SPECS)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path.cwd()}/store/mlflow.db")
    columns = ["frame", "id", "left", "top", "width", "height", "score"]
    detections = pd.read_csv("data/street0/det/det.txt", names=columns)
    tracks = pd.DataFrame(tracktune.track_detections(expected["searches"]["grid"]["config"], detections))
    assert len(tracks) > 50
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model(f"models:/{MODEL}/1").predict(detections), tracks)
