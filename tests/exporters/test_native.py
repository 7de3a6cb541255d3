"""`export` to tracktune's own config: its provenance, and the second opinion of motmetrics."""

from pathlib import Path

import pytest
import yaml

import tracktune
from tests.support import scenes
from tests.support.awkward import OBJECTIVE_NAME, SEARCH_NAME
from tracktune.pipeline import second_opinion


def test_export_records_both_opinions_and_the_provenance(awkward_search, awkward_store, cli):
    cli("export", SEARCH_NAME, "--objective", OBJECTIVE_NAME, "-o", "best.yaml")
    config = yaml.safe_load(Path("best.yaml").read_text())
    provenance = config["provenance"]
    assert config["params"] == awkward_search.best[1].config["params"]
    assert provenance["motmetrics"]["IDF1"] == pytest.approx(provenance["metrics"]["IDF1"])
    assert provenance["rules"] == "mot17"
    assert provenance["mlflow_run"] == awkward_search.record.mlflow_run
    assert provenance["data_fingerprint"] == awkward_search.record.studies[0].fingerprint


def test_export_fails_loudly_if_motmetrics_disagrees(awkward_store, cli, monkeypatch):
    monkeypatch.setattr(second_opinion, "LEAST_IOU", 0.8)
    assert "motmetrics gives MOTA" in cli("export", SEARCH_NAME, "-o", "best.yaml", status=1).err
    assert not Path("best.yaml").exists()


def test_with_too_many_ids_for_motmetrics_only_mota_is_compared(awkward_store, monkeypatch):
    monkeypatch.setattr(second_opinion, "MOST_IDS", 3)
    assert list(tracktune.export(SEARCH_NAME, "best.yaml").motmetrics["tolerance"]) == ["MOTA"]


def test_the_second_opinion_is_not_applicable_under_other_rules():
    tracktune.run_search(scenes.write_spec(scenes.write_visdrone("data", "a", scenes.crowd(0))))
    assert tracktune.export("test", "best.yaml").motmetrics["status"] == "not applicable"
