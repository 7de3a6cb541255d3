"""The process that starts a private Ray, and stays its parent. `local.py` starts it.

A start that fails can block Ray's caller for minutes, or abort it. Here that costs only this process, which the search
watches and can kill.
"""

import contextlib
import os
import re
import shutil
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from tracktune.core.environment import environment
from tracktune.execution.ray.settings import summary
from tracktune.execution.subprocesses import exit_with_parent

FOLDER_VARIABLE = "TRACKTUNE_RAY_FOLDER"
"""Marks the processes of one Ray. Once their parent is gone, nothing else ties them to it."""
POLL_SECONDS = 0.05
SERVERS = ("gcs_server", "raylet")
FATAL_LOG_LINE = re.compile(r"^\[[^]]* [CE] \d+ \d+\] (?:\(\w+\) )?\S+ +(?:.*Check failed: )?(.+)$", re.MULTILINE)
"""As in `[2026-01-01 12:00:00,000 C 71 71] (raylet) main.cc:12: what went wrong`."""


def serve(folder: str, workers: int, memory: int, object_store_memory: int) -> None:
    """Run a Ray, with its files in `folder`, until the parent ends it or dies.

    It prints Ray's address on stdout, or the cause of a failure as the last line of stderr.
    """

    def clean_up() -> None:
        end_processes(folder)
        shutil.rmtree(folder, ignore_errors=True)

    exit_with_parent(clean_up)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the parent too, which disconnects first
    os.environ[FOLDER_VARIABLE] = folder
    try:
        address = _start(folder, num_cpus=workers, memory=memory, object_store_memory=object_store_memory)
    except Exception as error:  # Ray raises every kind, and plain Exception too
        sys.exit("\n" + summary(f"{type(error).__name__}: {error}"))
    print(f"\n{address}", flush=True)
    threading.Event().wait()


def _start(folder: str, **resources: Any) -> str:
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    home = str(Path.home())

    class PrivateNode(Node):
        def start_api_server(self, **_: Any) -> None:
            """Without a dashboard, this server would only gather usage statistics."""

        def start_raylet(self, *arguments: Any, **options: Any) -> None:
            with environment(HOME=home):  # for the workers, whose packages and caches may be there
                super().start_raylet(*arguments, **options)
            while not self.get_gcs_client().get_all_node_info():  # type: ignore[no-untyped-call]
                time.sleep(POLL_SECONDS)  # Ray itself would wait only 30 s, even on a busy machine

    no_extras: dict[str, Any] = {"include_dashboard": False, "include_log_monitor": False, "no_monitor": True}
    parameters = RayParams(temp_dir=folder, **no_extras, **resources)
    # Ray asks the cloud providers' metadata servers where it runs, unless its home has this file.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
    with environment(HOME=folder):
        node = PrivateNode(parameters, head=True, shutdown_at_exit=False, ray_init_cluster=True)
    return str(node.gcs_address)


def server_failure(head_pid: int, folder: Path) -> str | None:
    """Which of a starting Ray's servers has exited, and why. Ray itself would wait for it until a time limit."""
    with contextlib.suppress(psutil.NoSuchProcess):
        for child in psutil.Process(head_pid).children():
            if child.status() == psutil.STATUS_ZOMBIE and child.name() in SERVERS:
                return f"its {child.name()} exited{_logged_cause(folder / 'session_latest/logs', child.name())}"
    return None


def _logged_cause(logs: Path, server: str) -> str:
    """After a colon: a full disk, the first error in a server's log, or else its last words."""
    if logs.is_dir() and shutil.disk_usage(logs).free == 0:
        return f": the disk of {logs.parents[2]} is full. TMPDIR chooses another folder"
    output = "".join(file.read_text(errors="replace") for file in logs.glob(f"{server}.out"))
    errors = "".join(file.read_text(errors="replace") for file in logs.glob(f"{server}.err"))
    causes = FATAL_LOG_LINE.findall(output + errors) or errors.strip().splitlines()[-1:]
    return f": {causes[0]}" if causes else ""


def end_processes(folder: str) -> None:
    """Kill all that the Ray in `folder` has started. Ray itself leaves its agents to notice that it has gone."""
    killed: set[psutil.Process] = set()
    while processes := _marked_processes(folder) - killed:  # one may start another just before it is killed
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        killed |= processes


def _marked_processes(folder: str) -> set[psutil.Process]:
    return {
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(FOLDER_VARIABLE) == folder and process.pid != os.getpid()
    }
