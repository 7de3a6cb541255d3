"""report, export, and what MLflow holds."""

import csv
import io
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import yaml

import tracktune
from tests.support import scenes
from tests.support.scenes import SMALL_GRID
from tracktune.mlflow_log.client import MlflowLog
from tracktune.pipeline import second_opinion
from tracktune.results.store import Store

SCRIPT, FORMULA, QUERY = "<script>alert(1)</script>", "=cmd()|[red]\\input{x}&_", 'it\'s `a` "b" OR 1=1'


@pytest.fixture(scope="module")
def searched(streets, tmp_path_factory):
    """A search in which every name is awkward."""
    folder = tmp_path_factory.mktemp("searched")
    data = Path(shutil.copytree(streets, folder / "data"))
    (data / "street0").rename(data / "<img src=x onerror=alert(1)>\x1b[2J")
    published = {"name": "paper", "source": "Table 9", "metrics": {"MOTA": 12.34}}
    reference = {"tracker": "iou", "params": {"sigma_h": 0.8, "sigma_iou": 0.6, "t_min": 6}, "published": published}
    trackers = [{"tracker": "iou", "label": FORMULA, "space": SMALL_GRID, "references": [reference]}]
    objectives = ["MOTA", {"metric": "IDF1", "name": SCRIPT}]
    spec = scenes.write_spec(data, path=folder / "spec.yaml", name=QUERY, trackers=trackers, objectives=objectives)
    return tracktune.run_search(spec, store=folder / "store")


@pytest.fixture
def store(searched, monkeypatch):
    monkeypatch.setenv("TRACKTUNE_STORE", str(searched.folder.parents[1]))
    return Store()


def test_a_row_has_settings_then_metrics_and_references_have_their_rank(searched, store, cli):
    winner, reference, published, *_ = rows = list(
        csv.DictReader(io.StringIO(cli("report", QUERY, "--format", "csv").out))
    )
    assert len(rows) == 6
    assert list(winner)[:9] == [
        "Tracker",
        "Detector",
        "Objective",
        "Setting",
        "sigma_l",
        "sigma_h",
        "sigma_iou",
        "t_min",
        "Value",
    ]
    assert float(winner["MOTA"]) == searched.best[0].value
    assert int(reference["Rank"]) == 1 + (pd.read_parquet(searched.table)["MOTA"] > float(reference["MOTA"])).sum() > 1
    assert published["MOTA"] == "12.34"


@pytest.mark.parametrize(
    ("format", "written"),
    [
        ("text", FORMULA),
        ("csv", f"\n'{FORMULA}"),
        ("markdown", r"\<script\>alert(1)"),
        ("markdown", r"=cmd()\|\[red\]"),
        ("latex", r"=cmd()\textbar{}{[}red]\textbackslash{}input\{x\}\&\_ &"),
    ],
)
def test_names_stay_text(store, cli, format, written):
    assert written in cli("report", QUERY, "--format", format).out


def test_names_cannot_steer_the_terminal(searched, cli):
    assert r"\x1b[2J" in cli("eval", searched.record.dataset.path, "--config", scenes.write_config()).out


def test_the_page_is_self_contained_and_names_stay_text(store, cli):
    cli("report", QUERY, "--html", "report.html")
    page = Path("report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert not any(text in page for text in (SCRIPT, "<img src=x", "<script src", "<link "))
    for title in (
        "Importance",
        "Effect of t_min",
        "heatmap",
        "Pareto front",
        "Fragments against sigma_l",
        "Detection scores",
    ):
        assert title in page


def test_mlflow_has_a_tree_of_runs_that_sort(searched, store):
    book = MlflowLog(store)
    experiment = book.client.get_experiment_by_name(QUERY).experiment_id
    runs = book.client.search_runs([experiment], order_by=["metrics.MOTA DESC"])
    assert Counter(run.data.tags["tracktune.kind"] for run in runs) == {"search": 1, "study": 1, "point": 5}
    (study,) = (run for run in runs if run.info.run_name == f"{FORMULA} on default")
    assert study.data.metrics["MOTA"] == runs[0].data.metrics["MOTA"] == searched.best[0].value
    assert study.data.metrics["param/t_min"] == int(study.data.params["t_min"])
    files = {
        each.path for run in (searched.record.mlflow_run, study.info.run_id) for each in book.client.list_artifacts(run)
    }
    assert {"spec.yaml", "table.parquet", "counts-0.parquet", "report.html", "config.yaml"} <= files


def test_export_records_both_opinions_and_the_provenance(searched, store, cli):
    cli("export", QUERY, "--objective", SCRIPT, "-o", "best.yaml")
    config = yaml.safe_load(Path("best.yaml").read_text())
    provenance = config["provenance"]
    assert config["params"] == searched.best[1].config["params"]
    assert provenance["motmetrics"]["IDF1"] == pytest.approx(provenance["metrics"]["IDF1"])
    assert (provenance["rules"], provenance["mlflow_run"]) == ("mot17", searched.record.mlflow_run)
    assert provenance["data_fingerprint"] == searched.record.studies[0].fingerprint


def test_export_fails_loudly_if_motmetrics_disagrees(store, cli, monkeypatch):
    monkeypatch.setattr(second_opinion, "LEAST_IOU", 0.8)
    assert "motmetrics gives MOTA" in cli("export", QUERY, "-o", "best.yaml", status=1).err
    assert not Path("best.yaml").exists()


def test_with_too_many_ids_for_motmetrics_only_mota_is_compared(store, monkeypatch):
    monkeypatch.setattr(second_opinion, "MOST_IDS", 3)
    assert list(tracktune.export(QUERY, "best.yaml").motmetrics["tolerance"]) == ["MOTA"]


def test_the_second_opinion_is_not_applicable_under_other_rules():
    tracktune.run_search(scenes.write_spec(scenes.write_visdrone("data", "a", scenes.crowd(0))))
    assert tracktune.export("test", "best.yaml").motmetrics["status"] == "not applicable"


def test_a_registered_model_loads_and_tracks_after_the_store_has_moved(streets, monkeypatch):
    import mlflow.pyfunc

    tracktune.run_search(scenes.write_spec(streets), store="old")
    assert tracktune.export("test", "best.yaml", register="best", store="old").model_uri == "models:/best/1"
    book = MlflowLog(Store(Path("old").rename("new")))
    assert book.client.get_registered_model("best").latest_versions
    monkeypatch.setenv("MLFLOW_TRACKING_URI", book.uri)
    names = ["frame", "id", "left", "top", "width", "height", "score"]
    detections = pd.read_csv(streets / "street0/det/det.txt", names=names)
    expected = pd.DataFrame(tracktune.track_detections("best.yaml", detections))
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model("models:/best/1").predict(detections), expected)
    assert len(expected) > 100


def test_a_wrong_name_gets_a_suggestion(store, refused):
    assert "Did you mean" in refused("report", QUERY[:-1])
    assert "no detector SDP" in refused("export", QUERY, "--detector", "SDP", "-o", "best.yaml")
