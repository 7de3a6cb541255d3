"""MLflow itself, imported under our settings. The other modules take its names from here.

Importing this module raises `Refused` if MLflow's installation is broken.
"""

from tracktune.mlflow_log.errors import Refused
from tracktune.mlflow_log.settings import mlflow_settings

try:
    with mlflow_settings():
        import mlflow
        from mlflow.entities import Experiment, Metric, Param, Run, RunTag
        from mlflow.exceptions import MlflowException
        from mlflow.models import Model, ModelSignature
        from mlflow.types import ParamSchema, ParamSpec
except Exception as error:  # packages that do not fit each other raise anything
    raise Refused(f"MLflow cannot be imported: {error}. Install it again: pip install --upgrade mlflow.") from error

__all__ = [
    "Experiment",
    "Metric",
    "MlflowException",
    "Model",
    "ModelSignature",
    "Param",
    "ParamSchema",
    "ParamSpec",
    "Run",
    "RunTag",
    "mlflow",
]
