"""`dashboard`: MLflow's web interface, on loopback."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tracktune.api.lookup import open_search
from tracktune.core.errors import InputError
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.links import page, report_link, runs_link
from tracktune.mlflow_log.live import sync
from tracktune.mlflow_log.server import HOST, free_port, mlflow_server
from tracktune.results.search_result import stored_searches
from tracktune.results.store import Store


@dataclass(frozen=True)
class Dashboard:
    runs: str
    """A link to the search's runs."""
    report: str | None
    server: "subprocess.Popen[bytes] | None"
    """None if MLFLOW_TRACKING_URI names a server that is already running."""


@contextmanager
def dashboard(
    name: str | None = None, *, port: int | None = None, store: Path | str | None = None
) -> Iterator[Dashboard]:
    """Serves the store until the block ends. The links open the search called `name`, or else the latest one."""
    archive = Store(store)
    book = MlflowLog(archive)
    if not (archive.search_folders() or book.is_server or os.environ.get("MLFLOW_TRACKING_URI")):
        raise InputError(f"{archive.folder} has no search yet. Run one, or name another store with --store.")
    sync(archive.folder)
    if book.is_server:
        yield Dashboard(*_links(book, book.uri, name), None)
        return
    port = free_port(port)
    links = _links(book, f"http://{HOST}:{port}", name)
    with mlflow_server(book, port) as server:
        yield Dashboard(*links, server)


def _links(book: MlflowLog, server: str, name: str | None) -> tuple[str, str | None]:
    with book.talking():
        latest = stored_searches(book.store)[-1:]
        if name is None and not latest:
            return page(server), None
        with open_search(name or latest[0].record.name, book.store, with_tables=False) as result:
            record = result.record
        experiment = book.experiment(record.name)
    return runs_link(server, experiment), record.mlflow_run and report_link(server, experiment, record.mlflow_run)
