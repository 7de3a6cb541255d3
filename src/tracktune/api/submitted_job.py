"""What a submitted job does on the cluster's head, around its search."""

import contextlib
import json
import os
from pathlib import Path
from typing import TypedDict

from tracktune.api.job_order import ORDER_FILE, SPEC_FILE, Order
from tracktune.core.content import release
from tracktune.core.errors import InputError, TracktuneError
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.errors import Refused, Unreachable, without_password
from tracktune.mlflow_log.links import open_view, runs_link
from tracktune.results.store import Store
from tracktune.spec.schema import load_spec

OPTIONS = {"TRACKTUNE_STORE": ("store", "--store"), "MLFLOW_TRACKING_URI": ("tracking server", "--tracking-uri")}
"""For each variable that a job needs: what it names, and the option of `submit` that gives it."""
MLFLOW_PATIENCE_SECONDS = 3600
"""Nobody is there to run `sync`, so a job waits this long for its tracking server to come back."""


class JobArguments(TypedDict):
    """Of `run_search`."""

    skip_missing: bool
    workers: int | None
    ray_address: str
    mlflow_patience: float


def accept_order() -> JobArguments:
    """Check the order in the current folder, set the job's environment, and return the arguments of its search."""
    order: Order = json.loads(Path(ORDER_FILE).read_text())
    if order["release"] != release():
        raise InputError(f"tracktune is {release()}, but you have {order['release']}. Install the same on both.")
    for variable, (what, option) in OPTIONS.items():
        value = order["options"][variable] or os.environ.get(variable) or order["fallbacks"][variable]
        if not value:
            raise InputError(f"the job has no {what} that outlives it. Give {option}, or set {variable} on the head.")
        if not _outlives_job(value):
            raise InputError(f"the {what} {value} would be lost with Ray's temporary folder. Give {option} elsewhere.")
        os.environ[variable] = value
    check_mlflow(Store())
    return JobArguments(
        skip_missing=order["skip_missing"],
        workers=order["workers"],
        ray_address="auto",
        mlflow_patience=MLFLOW_PATIENCE_SECONDS,
    )


def check_mlflow(store: Store) -> None:
    """Refuse an MLflow that waiting will not help. One that is down may be back when the search ends."""
    with contextlib.suppress(Unreachable):
        MlflowLog(store).check()


def _outlives_job(place: str) -> bool:
    if "://" in place and not place.startswith("sqlite:"):
        return True
    # The job runs in RAY_TEMP/SESSION/runtime_resources/working_dir_files/PACKAGE.
    ray_temporary_folder = Path.cwd().parents[3]
    return not Path(place.removeprefix("sqlite:///")).expanduser().resolve().is_relative_to(ray_temporary_folder)


def search_link() -> str:
    """Where users see the job's search. TRACKTUNE_DASHBOARD_URL is their address of MLflow, if it is another one.

    Raises:
        InputError: The job may not write to MLflow, or cannot use the experiment's artifact store.
    """
    mlflow_log = MlflowLog(Store())
    server = os.environ.get("TRACKTUNE_DASHBOARD_URL") or mlflow_log.uri
    try:
        with mlflow_log.talking() as client:
            experiment = mlflow_log.experiment(load_spec(Path(SPEC_FILE)).name)
            open_view(mlflow_log, experiment)
            mlflow_log.artifact_names(client.get_experiment(experiment).artifact_location)
    except Refused:
        raise
    except TracktuneError as error:
        return f"{without_password(server)} ({error} The search goes on, and logs when it is back.)"
    return runs_link(server, experiment) if server.startswith("http") else without_password(server)
