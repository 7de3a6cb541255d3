"""`dashboard`: MLflow's web interface, on loopback."""

import logging
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tracktune.api.lookup import no_such_search
from tracktune.api.sync import sync
from tracktune.core.errors import InputError, TracktuneError
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.links import page_link, report_link, runs_link
from tracktune.mlflow_log.server import HOST, free_port, mlflow_server
from tracktune.results.search_result import stored_searches
from tracktune.results.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dashboard:
    """What `dashboard` gives."""

    runs: str
    """A link to the search's runs."""
    report: str | None
    """A link to its report; None if no search is logged."""
    server: "subprocess.Popen[bytes] | None"
    """The server's process; None if MLFLOW_TRACKING_URI names a server that is already running."""


@contextmanager
def dashboard(
    name: str | None = None, *, port: int | None = None, store: Path | str | None = None
) -> Iterator[Dashboard]:
    """Serve the store's searches in MLflow, on this machine only, until the block ends.

    Args:
        name: The search that the links open. By default, the latest one.
        port: By default 5000, or any free one.
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.

    Yields:
        The links.

    Raises:
        InputError: The store has no such search, or the port is taken.
        TracktuneError: MLflow did not start.

    Example:
        >>> with tracktune.dashboard("street") as board:
        ...     webbrowser.open(board.runs)
        ...     input("Press Enter to stop.")
    """
    opened = Store(store)
    if not opened.search_folders() and not os.environ.get("MLFLOW_TRACKING_URI"):
        raise InputError(f"{opened.folder} has no search yet. Run one, or name another store with --store.")
    mlflow_log = MlflowLog(opened)
    mlflow_log.check()
    try:
        sync(store)
    except TracktuneError as error:
        log.warning("%s The dashboard may lack a search.", error)
    if mlflow_log.is_server:
        yield _links(mlflow_log, mlflow_log.uri, name)
        return
    port = free_port(port)
    links = _links(mlflow_log, f"http://{HOST}:{port}", name)
    with mlflow_server(mlflow_log, port) as server:
        yield replace(links, server=server)


def _links(mlflow_log: MlflowLog, address: str, name: str | None) -> Dashboard:
    """To the latest search of the name. If MLflow has none, perhaps since it was deleted, to the experiments."""
    names = [result.record.name for result in stored_searches(mlflow_log.store)]
    if name is None and names:
        name = names[-1]
    with mlflow_log.talking():
        run = mlflow_log.latest_search(name) if name else None
    if run:
        experiment = run.info.experiment_id
        report = report_link(address, experiment, run.info.run_id)
        return Dashboard(runs=runs_link(address, experiment), report=report, server=None)
    if name and name not in names:
        raise no_such_search(name, mlflow_log.store)
    return Dashboard(runs=page_link(address), report=None, server=None)
