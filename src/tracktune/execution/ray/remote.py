"""The side of a task that runs on a Ray worker."""

import functools
import os
import pickle
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tracktune.core.arrays import AnyArray
from tracktune.core.cache import Cache
from tracktune.core.files import user_cache
from tracktune.execution.worker import Outcome, Task, Worker


def entry_point(home: str | None, expected_release: str) -> Callable[..., Any]:
    """The function that Ray calls. It returns the task's outcome, or a sentence on what is wrong with the node.

    It is a closure, with imports of its own, since a closure travels by value. So it runs even on a node that has
    another tracktune, or none.
    """

    def enter(task: bytes | None, sequence: AnyArray | None, frame_paths: list[str]) -> Any:
        import importlib.util
        import os
        import socket

        if home:
            os.environ["HOME"] = home  # the local Ray has a home of its own; compiled code is cached in the user's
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
        return importlib.import_module("tracktune.execution.ray.remote").run_task(task, sequence)

    return enter


@functools.cache
def _worker() -> Worker:
    return Worker(may_exit=True)


def run_task(pickled_task: bytes, pickled_sequence: AnyArray) -> Outcome:
    """Run a task in this process's one worker."""
    task: Task = pickle.loads(pickled_task)
    if task.cache.folder and not os.access(task.cache.folder.parent, os.W_OK):
        task = replace(task, cache=Cache(user_cache() / "pixels"))  # this node does not share the store
    return _worker().run(task, lambda: pickle.loads(pickled_sequence.data))
