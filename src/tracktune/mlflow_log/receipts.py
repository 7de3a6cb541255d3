"""What the store remembers of a search that it logged, to tell later whether MLflow has lost it."""

from pydantic import BaseModel

from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.database import run_folder
from tracktune.mlflow_log.library import MlflowException

DEFAULT_EXPERIMENT = "0"
NOT_THERE = "RESOURCE_DOES_NOT_EXIST"


class Receipt(BaseModel):
    """It is saved in the search's folder, so these fields are part of the store's format."""

    run: str
    """The id of the search's run."""
    artifacts: str = ""
    """Where that run's files went."""
    database_created: int | None = None
    """When MLflow's database was made, which tells it from a new one at the same address."""


def receipt_for(mlflow_log: MlflowLog, run_id: str) -> Receipt:
    """For a search that has just been logged."""
    with mlflow_log.talking() as client:
        artifacts = client.get_run(run_id).info.artifact_uri
        return Receipt(run=run_id, artifacts=artifacts, database_created=database_created(mlflow_log))


def is_lost(mlflow_log: MlflowLog, receipt: Receipt) -> bool:
    """Whether MLflow lacks the run, though nobody deleted it.

    A deleted run is only hidden, until `mlflow gc` removes it and its files. So a run that is missing was lost if the
    database is another one, or if its files are still there, as when the database was put back from a backup.
    """
    with mlflow_log.talking() as client:
        try:
            client.get_run(receipt.run)
            return False
        except MlflowException as error:
            if error.error_code != NOT_THERE:
                raise
        if receipt.database_created != database_created(mlflow_log):
            return True
        if mlflow_log.is_own_database:
            return any(run_folder(mlflow_log.store, receipt.run).glob("*"))
        return bool(receipt.artifacts and mlflow_log.artifact_names(receipt.artifacts))


def database_created(mlflow_log: MlflowLog) -> int | None:
    """In milliseconds, by the `Default` experiment. None where MLflow has none, or does not show it."""
    try:
        created: int | None = mlflow_log.client.get_experiment(DEFAULT_EXPERIMENT).creation_time
    except MlflowException as error:
        if error.error_code not in (NOT_THERE, "PERMISSION_DENIED", "INVALID_PARAMETER_VALUE"):
            raise
        return None
    return created
