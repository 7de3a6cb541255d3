"""Starts a private Ray on this machine, or connects to a cluster."""

import contextlib
import functools
import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from tracktune.core.environment import environment
from tracktune.core.errors import InputError
from tracktune.execution.ray.settings import QUIET_RAY, TOKEN_HINT, require_listener

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
OBJECT_STORE_SHARE = 0.15
LONGEST_TEMPORARY_PATH = 20
"""Ray puts sockets some 85 characters below this folder, and a socket's path is limited to 107."""


def already_connected() -> bool:
    """Whether the calling program has a Ray of its own, which is then the one to use."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


@functools.cache
def _token() -> str:
    """Ray remembers the first token that it sees in a process."""
    return os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)


@contextmanager
def local_ray(workers: int) -> Iterator[None]:
    """A Ray for the length of the block. It listens on loopback only, contacts nothing, and leaves nothing behind."""
    parent = None if len(tempfile.gettempdir()) <= LONGEST_TEMPORARY_PATH else "/tmp"
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _token()}
    with (
        tempfile.TemporaryDirectory(prefix="tt", dir=parent, ignore_cleanup_errors=True) as folder,
        environment(**QUIET_RAY, **settings),
        _ending_processes_under(folder),
    ):
        from ray._private import ray_constants

        # For a program that imported Ray before the loopback switch above was set.
        ray_constants.ENABLE_RAY_CLUSTER = False
        # Ray asks the cloud providers' metadata servers where it runs, unless its home has this file.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        memory = int(psutil.virtual_memory().available * OBJECT_STORE_SHARE)
        options = {"num_cpus": workers, "include_dashboard": False, "object_store_memory": memory}
        with _session("local", {"HOME": folder, **ONE_THREAD}, _temp_dir=folder, **options):
            yield


@contextmanager
def remote_ray(address: str) -> Iterator[None]:
    """A connection to a running cluster for the length of the block. `address` is HOST:PORT or auto."""
    if address.startswith("http"):
        raise InputError(f"{address} is a Jobs address, which is for `submit`. --ray-address takes HOST:6379 or auto.")
    if address != "auto":
        require_listener(address, "Give the head's HOST:PORT, as `ray start` prints it.")
    with environment(**QUIET_RAY), contextlib.ExitStack() as stack:
        from ray.exceptions import AuthenticationError

        try:
            stack.enter_context(_session(address, {}))
        except AuthenticationError:
            raise InputError(f"The Ray cluster at {address} needs another token. {TOKEN_HINT}") from None
        except (ConnectionError, RuntimeError) as error:
            raise InputError(f"The Ray cluster at {address} cannot be used: {' '.join(str(error).split())}") from None
        yield


@contextmanager
def _session(address: str, variables: dict[str, str], **options: Any) -> Iterator[None]:
    import ray

    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        with environment(**variables):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray has replaced it
        yield
    finally:
        ray.shutdown()


@contextmanager
def _ending_processes_under(folder: str) -> Iterator[None]:
    """Ray leaves its agents to notice that it has gone, and an interrupted start cleans up nothing."""
    try:
        yield
    finally:
        # Only this Ray's processes have this home. Once their parent is gone, nothing else ties them to us.
        processes = psutil.process_iter(["environ"])
        ours = [process for process in processes if (process.info["environ"] or {}).get("HOME") == folder]
        for process in ours:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(ours, timeout=1)
