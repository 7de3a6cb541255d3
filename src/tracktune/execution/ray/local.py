"""A private Ray on this machine."""

import functools
import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tracktune.core import clock
from tracktune.core.environment import environment
from tracktune.core.errors import TracktuneError
from tracktune.execution.limits import usable_memory
from tracktune.execution.ray import head
from tracktune.execution.ray.connection import session
from tracktune.execution.ray.settings import QUIET_RAY, summary
from tracktune.execution.subprocesses import start_python

START_SECONDS = 300
"""Only a start that hangs takes this long to fail. One whose process dies fails at once."""
BUSY_MACHINE = {
    # Ray's workers would give way to every other process, and starve.
    "RAY_worker_niceness": "0",
    "RAY_gcs_server_port_wait_time_s": str(START_SECONDS),
    "RAY_agent_register_timeout_ms": str(1000 * START_SECONDS),
    "RAY_worker_register_timeout_seconds": str(START_SECONDS),
}
"""Defaults, which the user's own variables override."""
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")

OBJECT_STORE_SHARE = 0.15
SMALLEST_OBJECT_STORE = 75 * 2**20
"""Ray refuses less."""
LARGEST_OBJECT_STORE = 2 * 2**30
"""Ray refuses more on macOS."""
SHARED_MEMORY = Path("/dev/shm")
SHARED_MEMORY_SHARE = 0.8
LONGEST_TEMPORARY_PATH = 20
"""Ray puts sockets some 85 characters below this folder, and a socket's path is limited to 107."""


class LocalRayError(TracktuneError):
    """Ray cannot start on this machine."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Ray cannot start on this machine: {summary(cause)}.")


@contextmanager
def local_ray(workers: int) -> Iterator[None]:
    """A Ray for the length of the block. It listens on loopback only, contacts nothing, and leaves nothing behind.

    Raises:
        LocalRayError: It did not start.
    """
    parent = None if len(tempfile.gettempdir()) <= LONGEST_TEMPORARY_PATH else "/tmp"
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": _token()}
    with environment(**QUIET_RAY, **settings), ExitStack() as stack:
        try:
            temporary = tempfile.TemporaryDirectory(prefix="tt", dir=parent, ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(temporary))
            process = stack.enter_context(_head_process(folder, workers))
            from ray._private import ray_constants  # while the head starts, since both take a while

            # For a program that imported Ray before the loopback switch above was set.
            ray_constants.ENABLE_RAY_CLUSTER = False
            stack.enter_context(session(_await_address(process, folder)))
        except (ImportError, OSError, RuntimeError) as error:
            raise LocalRayError(f"{type(error).__name__}: {error}") from error
        yield


def object_store_bytes(memory: int, shared_memory: int) -> int:
    """The size of Ray's object store, given the free bytes of memory and of /dev/shm.

    It holds the sequences, and the counts on their way back. Ray moves what does not fit to its folder on disk.
    """
    size = min(OBJECT_STORE_SHARE * memory, LARGEST_OBJECT_STORE)
    # With too little shared memory even for the smallest store, as under Docker's default, Ray maps a file instead.
    if SHARED_MEMORY_SHARE * shared_memory >= SMALLEST_OBJECT_STORE:
        size = min(size, SHARED_MEMORY_SHARE * shared_memory)
    return max(int(size), SMALLEST_OBJECT_STORE)


@functools.cache
def _token() -> str:
    """Ray remembers the first token that it sees in a process."""
    return os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)


@contextmanager
def _head_process(folder: Path, workers: int) -> Iterator["subprocess.Popen[bytes]"]:
    memory = usable_memory()
    shared_memory = shutil.disk_usage(SHARED_MEMORY).free if SHARED_MEMORY.is_dir() else 0
    arguments = (str(folder), workers, memory, object_store_bytes(memory, shared_memory))
    variables = BUSY_MACHINE | dict(os.environ) | ONE_THREAD
    with (
        (folder / "head.out").open("wb") as output,
        (folder / "head.err").open("wb") as errors,
        start_python(head.serve, *arguments, env=variables, stdout=output, stderr=errors) as process,
    ):
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            head.end_processes(str(folder))


def _await_address(process: "subprocess.Popen[bytes]", folder: Path) -> str:
    deadline = clock.now() + START_SECONDS
    while process.poll() is None:
        if address := re.search(r"^(\S+:\d+)\n", (folder / "head.out").read_text(errors="replace"), re.MULTILINE):
            return address[1]
        if failure := head.server_failure(process.pid, folder):
            raise LocalRayError(failure)
        if clock.now() > deadline:
            raise LocalRayError(f"it was still not up after {START_SECONDS} s")
        time.sleep(head.POLL_SECONDS)
    last_words = (folder / "head.err").read_text(errors="replace").strip().splitlines()
    raise LocalRayError(last_words[-1] if last_words else f"it exited with status {process.returncode}")
