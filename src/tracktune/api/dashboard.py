"""`dashboard`: MLflow's web interface, on loopback."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tracktune.api.lookup import open_search
from tracktune.core.errors import InputError
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.links import page_link, report_link, runs_link
from tracktune.mlflow_log.pending import log_pending
from tracktune.mlflow_log.server import HOST, free_port, mlflow_server
from tracktune.results.search_result import stored_searches
from tracktune.results.store import Store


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
    log_pending(opened)
    mlflow_log = MlflowLog(opened)
    if mlflow_log.is_server:
        yield _links(mlflow_log, mlflow_log.uri, name)
        return
    port = free_port(port)
    links = _links(mlflow_log, f"http://{HOST}:{port}", name)
    with mlflow_server(mlflow_log, port) as server:
        yield replace(links, server=server)


def _links(mlflow_log: MlflowLog, address: str, name: str | None) -> Dashboard:
    with mlflow_log.talking():
        stored = stored_searches(mlflow_log.store)
        if name is None and not stored:
            return Dashboard(runs=page_link(address), report=None, server=None)
        with open_search(name or stored[-1].record.name, mlflow_log.store, with_tables=False) as result:
            record = result.record
        experiment = mlflow_log.experiment(record.name)
    report = report_link(address, experiment, record.mlflow_run) if record.mlflow_run else None
    return Dashboard(runs=runs_link(address, experiment), report=report, server=None)
