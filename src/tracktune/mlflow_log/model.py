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
        """From one sequence's detections to its tracks; see `tracktune.track_detections`."""
        folder = Path(context.artifacts["tracker"])
        return pandas.DataFrame(tracktune.track_detections(folder / "config.yaml", model_input))


set_model(TrackerModel())
