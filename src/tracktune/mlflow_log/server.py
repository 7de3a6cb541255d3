"""Runs MLflow's web interface for a store, on loopback."""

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
from contextlib import closing, contextmanager

from tracktune.core import clock
from tracktune.core.errors import InputError, TracktuneError
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.database import artifacts_folder
from tracktune.mlflow_log.settings import mlflow_variables

log = logging.getLogger(__name__)


HOST = "127.0.0.1"
USUAL_PORT = 5000
ANY_PORT = 0
START_SECONDS = 180
LEAN_SERVER = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
"""The default server also starts a job runner, which costs 2 GB and leaves processes behind."""


def free_port(wanted: int | None) -> int:
    """The wanted port; without one, MLflow's usual port or else any that is free."""
    candidates = (USUAL_PORT, ANY_PORT) if wanted is None else (wanted,)
    for port in candidates:
        with contextlib.suppress(OSError), socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise InputError(f"Port {wanted} is in use, or not yours to use. Choose another with --port.")


@contextmanager
def mlflow_server(mlflow_log: MlflowLog, port: int) -> Iterator["subprocess.Popen[bytes]"]:
    """A server that answers, for the length of the block."""
    store = mlflow_log.store
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    command += ["--artifacts-destination", str(artifacts_folder(store))]
    variables = os.environ | mlflow_variables() | LEAN_SERVER | {"MLFLOW_BACKEND_STORE_URI": mlflow_log.uri}
    variables.pop("MLFLOW_TRACKING_URI", None)
    # A database of the user's may hold paths to artifacts that are relative to where the user works.
    folder = store.folder if mlflow_log.is_own_database else None
    output = store.folder / "dashboard.log"
    store.create()
    log.info("Starting MLflow, which takes a few seconds.")
    with output.open("wb") as file:
        server = subprocess.Popen(command, cwd=folder, env=variables, stdout=file, stderr=file, start_new_session=True)
    try:
        deadline = clock.now() + START_SECONDS
        while not _is_healthy(port):
            if server.poll() is not None or clock.now() > deadline:
                raise TracktuneError(f"MLflow did not start. Its output is in {output}.")
            time.sleep(0.1)
        yield server
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)  # its database is safe from that, and SIGTERM leaves children behind
        server.wait()


def _is_healthy(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=2)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == http.HTTPStatus.OK
    except OSError:
        return False
