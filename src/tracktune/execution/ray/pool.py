"""Runs a search's jobs on Ray."""

import functools
import logging
import math
import os
import pickle
import queue
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

from tracktune.core import clock
from tracktune.core.cache import Cache
from tracktune.core.content import release
from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.sequence import Sequence
from tracktune.execution.batch import Job
from tracktune.execution.ray.connection import already_connected, local_ray, remote_ray
from tracktune.execution.ray.remote import entry_point
from tracktune.execution.worker import Outcome, sequence_key

log = logging.getLogger(__name__)


WAIT_SECONDS = 0.1
COUNT_WORKERS_EVERY_SECONDS = 1.0


@contextmanager
def ray_pool(cache: Cache, workers: int, address: str | None, with_frames: list[Sequence]) -> Iterator["RayPool"]:
    """A pool on the cluster at `address`, or else on a local Ray of `workers`.

    On a cluster, `workers` is an upper limit, and 0 is none. Every node must see the frames of `with_frames`.
    """
    if address is None and not already_connected():
        log.info("Starting a local Ray with %d %s.", workers, "worker" if workers == 1 else "workers")
        with local_ray(workers):
            yield RayPool(cache, workers, home=os.environ.get("HOME"))
        return
    with nullcontext() if already_connected() else remote_ray(str(address)):
        pool = RayPool(cache, workers, home=None)
        pool.check_nodes(with_frames)
        yield pool


class RayPool:
    """A `Pool` on the Ray that this process is connected to."""

    def __init__(self, cache: Cache, limit: int, home: str | None) -> None:
        import ray

        self._ray: Any = ray
        self._cache = cache
        self._limit = limit
        # The scheduler retries, since only it knows whether a crash may be a plug-in's doing.
        self._enter: Any = ray.remote(max_retries=0)(entry_point(home, release()))
        self._sequences: dict[str, Any] = {}
        """References into Ray's object store, by `sequence_key`."""
        self._unsent: deque[Job] = deque()
        self._running: dict[Job, Any] = {}
        self._done: queue.SimpleQueue[tuple[Job, Future[Any]]] = queue.SimpleQueue()
        self._cpus: int | None = None
        self._cpus_counted = -math.inf

    @property
    def workers(self) -> int:
        """The cluster's CPUs, within the limit. It follows nodes that join and leave."""
        if clock.now() - self._cpus_counted > COUNT_WORKERS_EVERY_SECONDS:
            self._count_cpus()
        cpus = self._cpus or 1
        return min(cpus, self._limit or cpus)

    @property
    def capacity(self) -> int:
        """A job to run and a job to follow it, for each worker."""
        return 2 * self.workers + 1

    def _count_cpus(self) -> None:
        cpus = int(self._ray.cluster_resources().get("CPU", 0))
        if cpus == 0 and self._cpus != 0:
            log.warning("The cluster has no CPUs; waiting for a node to join.")
        self._cpus = cpus
        self._cpus_counted = clock.now()

    def check_nodes(self, with_frames: list[Sequence]) -> None:
        """Refuse now a node that has another tracktune, or that cannot see the frames."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        frame_paths = sorted({str(sequence.pixels().path) for sequence in with_frames})
        checks = []
        for node in self._ray.nodes():
            if node["Alive"] and node["Resources"].get("CPU"):
                on_node = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
                check = self._enter.options(num_cpus=0, scheduling_strategy=on_node)
                checks.append(check.remote(None, None, frame_paths).future())
        for check in checks:
            self._outcome(check)

    def submit(self, job: Job) -> None:
        """Queue a job."""
        self._unsent.append(job)
        self._send()

    def finished(self) -> list[tuple[Job, Outcome | None]]:
        """Wait briefly, and return the jobs that have ended. The outcome is None if a job's worker or node died."""
        try:
            done = [self._done.get(timeout=WAIT_SECONDS)]
        except queue.Empty:
            return []
        done += [self._done.get() for _ in range(self._done.qsize())]
        for job, _ in done:
            del self._running[job]
        self._send()
        return [(job, self._outcome(future)) for job, future in done]

    def _send(self) -> None:
        while self._unsent and not self._is_at_limit():
            job = self._unsent.popleft()
            task = pickle.dumps(job.task(self._cache))
            self._running[job] = self._enter.remote(task, self._shared(job.sequence), [])
            self._running[job].future().add_done_callback(functools.partial(self._note_done, job))

    def _is_at_limit(self) -> bool:
        """Ray would spread queued tasks over the whole cluster, so under a limit they wait here."""
        return 0 < self._limit < (self._cpus or 0) and len(self._running) >= self._limit

    def _shared(self, sequence: Sequence) -> Any:
        key = sequence_key(sequence)
        if key not in self._sequences:
            # As one array, which costs a task nothing when its worker already has the sequence.
            self._sequences[key] = self._ray.put(np.frombuffer(pickle.dumps(sequence), np.uint8))
        return self._sequences[key]

    def _note_done(self, job: Job, future: Future[Any]) -> None:
        self._done.put((job, future))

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
