"""A config in MLflow's model registry."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import tracktune
from tests.support import plugins, scenes
from tracktune.exporters.bundle import write_bundle
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.requirements import FOR_TRACKING, model_requirements
from tracktune.pipeline.config import load_config
from tracktune.results.store import Store


def test_a_registered_model_loads_and_tracks_after_the_store_has_moved(streets, monkeypatch):
    import mlflow.pyfunc

    tracktune.run_search(scenes.write_spec(streets), store="old")
    assert tracktune.export("test", "best.yaml", register="best", store="old").model_uri == "models:/best/1"
    log = MlflowLog(Store(Path("old").rename("new")))
    assert log.client.get_registered_model("best").latest_versions

    monkeypatch.setenv("MLFLOW_TRACKING_URI", log.uri)
    names = ["frame", "id", "left", "top", "width", "height", "score"]
    detections = pd.read_csv(streets / "street0/det/det.txt", names=names)
    expected = pd.DataFrame(tracktune.track_detections("best.yaml", detections))
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model("models:/best/1").predict(detections), expected)
    assert len(expected) > 100


def test_registering_asks_for_no_logged_models_which_mlflow_2_lacks(spec, users_database, monkeypatch):
    from mlflow.exceptions import MlflowException

    def not_found(*_, **__):
        raise MlflowException("API request to endpoint /api/2.0/mlflow/logged-models/search failed with error code 404")

    tracktune.run_search(spec())
    monkeypatch.setattr(type(users_database), "search_logged_models", not_found)
    for _ in range(2):
        tracktune.export("test", "best.yaml", register="best")
    assert len({version.source for version in users_database.search_model_versions()}) == 2


PREDICT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv[2:]))
import mlflow.pyfunc, pandas
model = mlflow.pyfunc.load_model(sys.argv[1])
box = {"left": 10, "top": 5, "width": 20, "height": 40, "score": 0.9}
print(len(model.predict(pandas.DataFrame({"frame": range(1, 21), **box}))), sys.modules["tracktune"].__file__)
"""
NOT_REQUIRED = ("cv2", "huggingface_hub", "motmetrics", "onnx", "optuna", "plotly", "ray", "typer")


@pytest.mark.slow
def test_a_model_runs_the_tracktune_that_it_carries_and_requires_none(spec):
    tracktune.run_search(spec())
    tracktune.export("test", "best.yaml", register="best")
    (model,) = Path("tracktune-store").absolute().glob("artifacts/*/artifacts/models/*")
    for file in ("requirements.txt", "conda.yaml"):
        assert "numba==" in (model / file).read_text()
        assert "tracktune" not in (model / file).read_text()
    done = subprocess.run([sys.executable, "-c", PREDICT, model, *NOT_REQUIRED], capture_output=True, text=True)
    assert done.stdout.split() == ["20", str(model / "code/tracktune/__init__.py")], done.stderr


def test_a_model_requires_what_its_plugin_imports_from_an_index(caplog):
    Path("helper.py").write_text("import json, psutil\n\ndef later():\n    import my_own_package\n")
    Path("mine.py").write_text(f"import helper\n{Path(plugins.__file__).read_text()}")
    config = load_config({"tracker": "mine.py:Cells", "params": {}})
    write_bundle(config, Path("bundle"))
    names = {line.partition("==")[0] for line in model_requirements(config, Path("bundle"))}
    assert names == {*FOR_TRACKING, "psutil"}
    assert "my_own_package came from no package index" in caplog.text
