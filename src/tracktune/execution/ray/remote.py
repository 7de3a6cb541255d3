"""The side of a task that runs on a Ray worker."""

import functools
import os
import pickle
import signal
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tracktune.core.arrays import AnyArray
from tracktune.core.cache import Cache
from tracktune.core.files import user_cache
from tracktune.execution.deaths import Death
from tracktune.execution.supervision import run_supervised
from tracktune.execution.worker import Outcome, Task, Worker

KEPT_BLOCK_BYTES = 30_000_000
"""Just below the most that glibc adapts to, which is 32 MiB."""


def entry_point(expected_release: str) -> Callable[..., Any]:
    """The function that Ray calls. It returns the task's outcome, or a sentence on what is wrong with the node.

    It is a closure, with imports of its own, since a closure travels by value. So it runs even on a node that has
    another tracktune, or none.
    """

    def enter(task: bytes | None, sequence: AnyArray | None, frame_paths: list[str], **options: Any) -> Any:
        import importlib.util
        import os
        import socket

        node = socket.gethostname()
        installed = "none"
        if importlib.util.find_spec("tracktune"):
            installed = importlib.import_module("tracktune.core.content").release()
        if installed != expected_release:
            return f"The node {node} has tracktune {installed}, not {expected_release}. Install the same everywhere."
        for path in frame_paths:
            if not os.access(path, os.R_OK):
                return f"The node {node} cannot see {path}. Frames must be at the same path on every node."
        if task is None:
            return None
        return importlib.import_module("tracktune.execution.ray.remote").run_task(task, sequence, **options)

    return enter


@functools.cache
def _worker() -> Worker:
    # glibc hands freed memory back to the system, and each trial would pay to fault it in again. Once it has seen a
    # block this large freed, it keeps smaller ones. A driver has freed such blocks by the time that it runs a trial.
    np.empty(KEPT_BLOCK_BYTES, np.uint8)
    return Worker(may_exit=True)


def run_task(
    pickled_task: bytes, pickled_sequence: AnyArray, node_key: str | None, is_supervised: bool
) -> Outcome | Death:
    """Run a task in this process's one worker, or in a child if it `is_supervised`.

    With a `node_key`, the id of this node is first stored on the head under that key.
    """
    if node_key:
        _note_node(node_key)
    task: Task = pickle.loads(pickled_task)
    if task.cache.folder and not os.access(task.cache.folder.parent, os.W_OK):
        task = replace(task, cache=Cache(user_cache() / "pixels"))  # this node does not share the store
    # Ray turns SIGTERM into a SystemExit in whatever code is running, which would pass for a plug-in's own error.
    on_terminate = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        if is_supervised:
            return run_supervised(task, pickle.loads(pickled_sequence.data))
        return _worker().run(task, lambda: pickle.loads(pickled_sequence.data))
    finally:
        signal.signal(signal.SIGTERM, on_terminate)


def _note_node(key: str) -> None:
    import ray
    from ray.experimental import internal_kv

    internal_kv._internal_kv_put(key, ray.get_runtime_context().get_node_id())


def take_noted_node(key: str) -> str | None:
    """On the driver: the node that ran the task with this `node_key`. Ray does not say where a dead worker was."""
    from ray.experimental import internal_kv

    node = internal_kv._internal_kv_get(key)
    internal_kv._internal_kv_del(key)
    return node.decode() if node else None
