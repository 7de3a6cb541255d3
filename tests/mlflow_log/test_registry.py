"""A config in MLflow's model registry."""

from pathlib import Path

import pandas as pd

import tracktune
from tests.support import scenes
from tracktune.mlflow_log.client import MlflowLog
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
