"""`dashboard`: MLflow's web interface, on loopback."""

import contextlib
import http.client
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tracktune.core.errors import InputError, TracktuneError
from tracktune.search.finished import open_search, stored_searches
from tracktune.search.logbook.client import Logbook
from tracktune.search.logbook.links import page, report_link, runs_link
from tracktune.search.logbook.live import sync
from tracktune.search.store import Store

log = logging.getLogger(__name__)

HOST, USUAL_PORT = "127.0.0.1", 5000
START_SECONDS = 180
# The default server also starts a job runner, which costs 2 GB and leaves processes behind.
LEAN_SERVER = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}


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
    book = Logbook(archive)
    if not (archive.search_folders() or book.is_server or os.environ.get("MLFLOW_TRACKING_URI")):
        raise InputError(f"{archive.folder} has no search yet. Run one, or name another store with --store.")
    sync(archive.folder)
    if book.is_server:
        yield Dashboard(*_links(book, book.uri, name), None)
        return
    port = _free_port(port)
    links = _links(book, f"http://{HOST}:{port}", name)
    with _server(book, port) as server:
        yield Dashboard(*links, server)


def _links(book: Logbook, server: str, name: str | None) -> tuple[str, str | None]:
    with book.talking():
        latest = stored_searches(book.store)[-1:]
        if name is None and not latest:
            return page(server), None
        with open_search(name or latest[0].record.name, book.store, with_tables=False) as result:
            record = result.record
        experiment = book.experiment(record.name)
    return runs_link(server, experiment), record.mlflow_run and report_link(server, experiment, record.mlflow_run)


def _free_port(wanted: int | None) -> int:
    for port in (USUAL_PORT, 0) if wanted is None else (wanted,):
        with contextlib.suppress(OSError), socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise InputError(f"Port {wanted} is in use, or not yours to use. Choose another with --port.")


@contextmanager
def _server(book: Logbook, port: int) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    variables = LEAN_SERVER | {"MLFLOW_BACKEND_STORE_URI": book.uri}
    command += ["--artifacts-destination", str(book.store.folder / "artifacts")]
    output = book.store.folder / "dashboard.log"
    book.store.create()
    log.info("Starting MLflow, which takes a few seconds.")
    with output.open("wb") as file:
        server = subprocess.Popen(
            command, cwd=book.store.folder, env=os.environ | variables, stdout=file, stderr=file, start_new_session=True
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _is_healthy(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise TracktuneError(f"MLflow did not start. Its output is in {output}.")
            time.sleep(0.1)
        yield server
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # its database is safe from that, and SIGTERM leaves children behind
        server.wait()


def _is_healthy(port: int) -> bool:
    with (
        contextlib.suppress(OSError),
        contextlib.closing(http.client.HTTPConnection(HOST, port, timeout=2)) as connection,
    ):
        connection.request("GET", "/health")
        return connection.getresponse().status == http.HTTPStatus.OK
    return False
