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

from tracktune.core.errors import InputError, TracktuneError
from tracktune.mlflow_log.client import MlflowLog

log = logging.getLogger(__name__)

HOST, USUAL_PORT = "127.0.0.1", 5000
START_SECONDS = 180
# The default server also starts a job runner, which costs 2 GB and leaves processes behind.
LEAN_SERVER = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}


def free_port(wanted: int | None) -> int:
    for port in (USUAL_PORT, 0) if wanted is None else (wanted,):
        with contextlib.suppress(OSError), socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise InputError(f"Port {wanted} is in use, or not yours to use. Choose another with --port.")


@contextmanager
def mlflow_server(book: MlflowLog, port: int) -> Iterator["subprocess.Popen[bytes]"]:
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
