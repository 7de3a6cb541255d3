"""What using MLflow must not do."""

import subprocess
import sys

import tracktune
from tests.support import scenes
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.links import VIEW_TAG, open_view
from tracktune.results.store import Store

PROGRAM = """
import os, tracktune
before = dict(os.environ)
import tracktune.mlflow_log.registry, tracktune.mlflow_log.runs
assert dict(os.environ) == before, "importing"
tracktune.run_search("spec.yaml")
assert dict(os.environ) == before, "searching"
from mlflow.telemetry import get_telemetry_client
assert get_telemetry_client() is None
"""


def test_importing_and_searching_leave_the_environment_as_it_was(streets, monkeypatch):
    for variable in ("MLFLOW_MODEL_CATALOG_URI", "MLFLOW_DISABLE_AGENT_HINT", "MLFLOW_DISABLE_TELEMETRY"):
        monkeypatch.delenv(variable)
    scenes.write_spec(streets)
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_report_and_export_upload_nothing(streets, monkeypatch, tmp_path):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/later/mlflow.db")
    (tmp_path / "later").write_text("a file, so that no database can be made below it")
    tracktune.run_search(scenes.write_spec(streets))
    (tmp_path / "later").unlink()
    tracktune.report("test")
    tracktune.export("test", "best.yaml")
    assert tracktune.sync() == ["test"]


def test_a_new_job_keeps_the_columns_of_the_saved_view_and_shows_its_own_runs(streets):
    tracktune.run_search(scenes.write_spec(streets))
    mlflow_log = MlflowLog(Store())
    with mlflow_log.talking() as client:
        experiment = mlflow_log.experiment("test")
        assert "searchFilter" in client.get_experiment(experiment).tags[VIEW_TAG]
        open_view(mlflow_log, experiment)
        view = client.get_experiment(experiment).tags[VIEW_TAG]
    assert "params.`sigma_iou`" in view
    assert "searchFilter" not in view
