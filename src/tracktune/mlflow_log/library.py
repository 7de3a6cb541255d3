"""MLflow itself, imported under our settings. The other modules take its names from here."""

from tracktune.mlflow_log.settings import mlflow_settings

with mlflow_settings:
    import mlflow
    from mlflow.entities import Metric, Param, Run, RunTag
    from mlflow.exceptions import MlflowException

__all__ = ["Metric", "MlflowException", "Param", "Run", "RunTag", "mlflow"]
