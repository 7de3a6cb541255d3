"""What using MLflow must not do."""

import subprocess
import sys

import pytest

import tracktune
from tests.support import scenes
from tracktune.core import clock
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.links import VIEW_TAG, open_view
from tracktune.mlflow_log.live import LiveLog
from tracktune.mlflow_log.settings import QUIET_MLFLOW
from tracktune.results.progress import Progress
from tracktune.results.store import Store

PROGRAM = """
import contextlib, logging, os, sys, tracktune
import scipy.io  # which sets a variable of its own, whoever imports it
from tracktune.mlflow_log import live

def state():
    return dict(os.environ), list(sys.path)

def on_progress(progress):
    assert state() == before, "progress"

if sys.argv[1] == "before":
    import mlflow
    logging.getLogger("mlflow").setLevel(logging.WARNING)
before = state()
import tracktune.api.dashboard, tracktune.mlflow_log.registry
assert state() == before, "importing"
live.UPDATE_EVERY_SECONDS = live.PAUSE_PER_SECOND_SPENT = 0
tracktune.run_search("spec.yaml", workers=0, on_progress=on_progress)
assert state() == before, "searching"
tracktune.export("test", "best.yaml", register="best")
assert state() == before, "registering"
sys.modules["tracktune.api.dashboard"].mlflow_server = lambda *_: contextlib.nullcontext()
with tracktune.dashboard(port=0):
    assert state() == before, "dashboard"

import mlflow
assert not mlflow.is_tracking_uri_set()
assert mlflow.active_run() is None
assert mlflow.telemetry.get_telemetry_client() is None
assert logging.getLogger("mlflow").level == (logging.WARNING if sys.argv[1] == "before" else logging.INFO)
logging.getLogger("mlflow.mine").warning("the caller's own")
"""


@pytest.mark.parametrize("caller_imports_mlflow", [pytest.param("before", marks=pytest.mark.slow), "after"])
def test_the_api_leaves_the_process_as_it_was(spec, monkeypatch, caller_imports_mlflow):
    if caller_imports_mlflow == "after":
        for variable in QUIET_MLFLOW:
            monkeypatch.delenv(variable)
    spec()
    done = subprocess.run([sys.executable, "-c", PROGRAM, caller_imports_mlflow], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (line,) = done.stderr.splitlines()
    assert "the caller's own" in line


def test_progress_is_logged_ever_less_often_to_a_slow_server(server, monkeypatch):
    now = [0.0]

    def answer_slowly(path):
        now[0] += 10
        return 503, "Later"

    server.answer = answer_slowly
    monkeypatch.setattr(clock, "now", lambda: now[0])
    live_log = LiveLog(Store(), "test", "0123")
    for _ in range(1000):
        now[0] += 1
        live_log.progress(Progress(points=0, total=1, share=0, best=[]))
    assert len(server.paths) == 2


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
