"""What a submitted job checks, on the cluster, before it starts its search."""

import json
import os
from pathlib import Path
from typing import Any

from tracktune.core.content import release
from tracktune.core.errors import InputError
from tracktune.execution.ray.jobs import ORDER, SPEC

OPTIONS = {"TRACKTUNE_STORE": ("store", "--store"), "MLFLOW_TRACKING_URI": ("tracking server", "--tracking-uri")}
MLFLOW_PATIENCE_SECONDS = 3600
"""Nobody is there to run `sync`, so a job waits this long for its tracking server to come back."""


def accept_order() -> dict[str, Any]:
    """Sets the job's environment, and returns the arguments of its search."""
    order = json.loads(Path(ORDER).read_text())
    if order["release"] != release():
        raise InputError(f"tracktune is {release()}, but you have {order['release']}. Install the same on both.")
    for variable, (what, option) in OPTIONS.items():
        value = order["options"][variable] or os.environ.get(variable) or order["fallbacks"][variable]
        if not value:
            raise InputError(f"the job has no {what} that outlives it. Give {option}, or set {variable} on the head.")
        if not _outlives_job(value):
            raise InputError(f"the {what} {value} would be lost with Ray's temporary folder. Give {option} elsewhere.")
        os.environ[variable] = value
    return {
        "skip_missing": order["skip_missing"],
        "workers": order["workers"],
        "ray_address": "auto",
        "mlflow_patience": MLFLOW_PATIENCE_SECONDS,
    }


def _outlives_job(place: str) -> bool:
    if "://" in place and not place.startswith("sqlite:"):
        return True
    # The job runs in RAY_TEMP/SESSION/runtime_resources/working_dir_files/PACKAGE.
    return not Path(place.removeprefix("sqlite:///")).expanduser().resolve().is_relative_to(Path.cwd().parents[3])


def search_link() -> str:
    """TRACKTUNE_DASHBOARD_URL is where users reach MLflow, if the cluster calls it something else."""
    from tracktune.mlflow_log.client import MlflowLog, Unreachable, without_password
    from tracktune.mlflow_log.links import runs_link, save_view
    from tracktune.results.store import Store
    from tracktune.spec.schema import load_spec

    book = MlflowLog(Store())
    server = os.environ.get("TRACKTUNE_DASHBOARD_URL") or book.uri
    try:
        with book.talking():
            experiment = book.experiment(load_spec(Path(SPEC)).name)
            save_view(book, experiment)
    except Unreachable as error:
        return f"{without_password(server)} ({error} The search goes on, and logs when it is back.)"
    return runs_link(server, experiment) if server.startswith("http") else without_password(server)
