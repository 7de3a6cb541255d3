"""A registered config as an MLflow model. MLflow copies this file into the model and runs it on loading."""

from pathlib import Path
from typing import Any

import pandas
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel

import tracktune


class TrackerModel(PythonModel):
    """Tracks with the config that is bundled with it."""

    _skip_type_hint_validation = True  # or MLflow warns on every load that there are none

    # MLflow reads type hints on `predict` as a schema for the input, so it has none.
    def predict(self, context, model_input, params=None) -> Any:  # type: ignore[no-untyped-def]
        """From one sequence's detections to its tracks; see `tracktune.track_detections`.

        A model takes one table, so the second detections are its rows with a true `is_second`.
        MLflow fills `params` up with the defaults in the model's signature, where an empty value means "not known".
        """
        params = params or {}
        detections = pandas.DataFrame(model_input)
        second_detections = None
        if "is_second" in detections:
            is_second = detections["is_second"].astype(bool)
            second_detections = detections[is_second]
            detections = detections[~is_second]
        tracks = tracktune.track_detections(
            Path(context.artifacts["tracker"]) / "config.yaml",
            detections,
            size=tuple(params.get("size", ())) or None,
            rate=params.get("rate") or None,
            frames=params.get("frames") or None,
            second_detections=second_detections,
        )
        return pandas.DataFrame(tracks)


set_model(TrackerModel())
