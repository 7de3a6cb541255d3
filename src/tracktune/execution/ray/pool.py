"""Runs a search's tasks on Ray."""

import functools
import logging
import os
import pickle
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from tracktune.core.arrays import AnyArray
from tracktune.core.cache import Cache
from tracktune.core.content import release
from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.files import user_cache
from tracktune.core.sequence import Sequence
from tracktune.execution.batch import Job
from tracktune.execution.ray.connection import already_connected, local_ray, remote_ray
from tracktune.execution.worker import Outcome, Task, Worker, sequence_key

log = logging.getLogger(__name__)

WAIT_SECONDS = 0.1
COUNT_WORKERS_EVERY_SECONDS = 1.0


@contextmanager
def ray_pool(cache: Cache, workers: int, address: str | None, with_frames: list[Sequence]) -> Iterator["RayPool"]:
    """On a cluster, `workers` is an upper limit; 0 is none."""
    is_local = address is None and not already_connected()
    if is_local:
        log.info("Starting a local Ray with %d worker%s.", workers, "s" * (workers > 1))
    with local_ray(workers) if is_local else nullcontext() if already_connected() else remote_ray(str(address)):
        pool = RayPool(cache, workers, os.environ.get("HOME") if is_local else None)
        if not is_local:
            pool.check_nodes(with_frames)
        yield pool


def _entry_point(home: str | None, expected: str) -> Callable[..., Any]:
    """A closure travels by value, so it runs on a node that has another tracktune, or none."""

    def enter(task: bytes | None, sequence: AnyArray | None, paths: list[str]) -> Any:
        import importlib.util
        import os
        import socket

        if home:
            os.environ["HOME"] = home  # the local Ray has a home of its own; compiled code is cached in the user's
        found = "none"
        if importlib.util.find_spec("tracktune"):
            from tracktune.core import content

            found = content.release()
        if found != expected:
            return (
                f"The node {socket.gethostname()} has tracktune {found}, not {expected}. Install the same everywhere."
            )
        for path in (path for path in paths if not os.access(path, os.R_OK)):
            return f"The node {socket.gethostname()} cannot see {path}. Frames must be at the same path on every node."

        return run_task(task, sequence) if task and sequence is not None else None

    return enter


@functools.cache
def _worker() -> Worker:
    return Worker(may_exit=True)


def run_task(packed: bytes, sequence: AnyArray) -> Outcome:
    task: Task = pickle.loads(packed)
    if task.cache.folder and not os.access(task.cache.folder.parent, os.W_OK):
        task = replace(task, cache=Cache(user_cache() / "pixels"))  # this node does not share the store
    return _worker().run(task, lambda: pickle.loads(sequence.data))


class RayPool:
    def __init__(self, cache: Cache, limit: int, home: str | None) -> None:
        import ray

        self._ray: Any = ray
        self._cache, self._limit = cache, limit
        # The scheduler retries, since only it knows whether a crash may be a plug-in's doing.
        self._enter: Any = ray.remote(max_retries=0)(_entry_point(home, release()))
        self._sequences: dict[str, Any] = {}
        self._done: queue.SimpleQueue[tuple[Job, Future[Any]]] = queue.SimpleQueue()
        self._running: dict[Job, Any] = {}
        self._unsent: list[Job] = []
        self._cpus, self._counted = 0, 0.0

    @property
    def workers(self) -> int:
        if time.monotonic() - self._counted > COUNT_WORKERS_EVERY_SECONDS:
            cpus, was_counted = int(self._ray.cluster_resources().get("CPU", 0)), bool(self._counted)
            if not cpus and (self._cpus or not was_counted):
                log.warning("The cluster has no CPUs; waiting for a node to join.")
            self._cpus, self._counted = cpus, time.monotonic()
        return max(1, min(self._cpus, self._limit or self._cpus))

    def check_nodes(self, with_frames: list[Sequence]) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as OnNode

        paths = sorted({str(sequence.pixels().path) for sequence in with_frames})
        nodes = [node["NodeID"] for node in self._ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        checks = [self._enter.options(num_cpus=0, scheduling_strategy=OnNode(node, soft=True)) for node in nodes]
        for future in [check.remote(None, None, paths).future() for check in checks]:
            self._outcome(future)

    def submit(self, job: Job) -> None:
        self._unsent.append(job)
        self._send()

    def _send(self) -> None:
        # Ray would spread queued tasks over the whole cluster, so under a limit they wait here.
        while self._unsent and not (0 < self._limit < self._cpus and len(self._running) >= self._limit):
            job = self._unsent.pop(0)
            key = sequence_key(job.sequence)
            if key not in self._sequences:
                # As one array, which costs a task nothing when its worker already has the sequence.
                self._sequences[key] = self._ray.put(np.frombuffer(pickle.dumps(job.sequence), np.uint8))
            self._running[job] = self._enter.remote(pickle.dumps(job.task(self._cache)), self._sequences[key], [])
            self._running[job].future().add_done_callback(functools.partial(self._note, job))

    def _note(self, job: Job, future: Future[Any]) -> None:
        self._done.put((job, future))

    def finished(self) -> list[tuple[Job, Outcome | None]]:
        try:
            done = [self._done.get(timeout=WAIT_SECONDS)]
        except queue.Empty:
            return []
        done += [self._done.get() for _ in range(self._done.qsize())]
        for job, _ in done:
            del self._running[job]
        self._send()
        return [(job, self._outcome(future)) for job, future in done]

    def _outcome(self, future: Future[Any]) -> Outcome | None:
        from ray.exceptions import RayError, RayTaskError

        try:
            outcome: Outcome | str | None = future.result()
        except RayTaskError as error:
            if isinstance(error.cause, TracktuneError | OSError):
                raise error.cause from None
            raise
        except RayError:  # its worker or its node died
            return None
        if isinstance(outcome, str):
            raise InputError(outcome)
        return outcome
