"""Runs a search's jobs on Ray."""

import functools
import logging
import math
import pickle
import queue
import uuid
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from tracktune.core import clock
from tracktune.core.cache import Cache
from tracktune.core.content import release
from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.sequence import Sequence
from tracktune.execution.batch import Job
from tracktune.execution.deaths import Death, Reason
from tracktune.execution.ray.connection import already_connected, remote_ray
from tracktune.execution.ray.local import local_ray
from tracktune.execution.ray.remote import entry_point, take_noted_node
from tracktune.execution.ray.settings import summary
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
            yield RayPool(cache, workers)
        return
    with nullcontext() if already_connected() else remote_ray(str(address)):
        pool = RayPool(cache, workers)
        pool.check_nodes(with_frames)
        yield pool


class RayPool:
    """A `Pool` on the Ray that this process is connected to."""

    def __init__(self, cache: Cache, limit: int) -> None:
        import ray

        self._ray: Any = ray
        self._cache = cache
        self._limit = limit
        # The scheduler retries, since only it knows whether a crash may be a plug-in's doing.
        self._enter: Any = ray.remote(max_retries=0)(entry_point(release()))
        self._sequences: dict[str, Any] = {}
        """References into Ray's object store, by `sequence_key`."""
        self._unsent: deque[Job] = deque()
        self._running: dict[Job, Any] = {}
        self._node_keys: dict[Job, str] = {}
        """For each running job that has died before, the key under which its worker notes its node."""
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
            _result(check)

    def submit(self, job: Job) -> None:
        """Queue a job."""
        self._unsent.append(job)
        self._send()

    def finished(self) -> list[tuple[Job, Outcome | Death]]:
        """Wait briefly, and return the jobs that have ended."""
        try:
            done = [self._done.get(timeout=WAIT_SECONDS)]
        except queue.Empty:
            return []
        done += [self._done.get() for _ in range(self._done.qsize())]
        for job, _ in done:
            del self._running[job]
        self._send()
        return [(job, self._ending(job, future)) for job, future in done]

    def lost_nodes(self) -> set[str]:
        """The ids of the nodes that have died or left."""
        return {node["NodeID"] for node in self._ray.nodes() if not node["Alive"]}

    def _send(self) -> None:
        while self._unsent and not self._is_at_limit():
            job = self._unsent.popleft()
            task = pickle.dumps(job.task(self._cache))
            if job.deaths:  # only then, since it costs the head three calls
                self._node_keys[job] = f"tracktune-{uuid.uuid4().hex}"
            self._running[job] = self._enter.remote(
                task, self._shared(job.sequence), [], node_key=self._node_keys.get(job), is_supervised=job.is_supervised
            )
            self._running[job].future().add_done_callback(functools.partial(self._note_done, job))

    def _is_at_limit(self) -> bool:
        """Ray would spread queued tasks over the whole cluster, so under a limit they wait here."""
        return 0 < self._limit < (self._cpus or 0) and len(self._running) >= self._limit

    def _shared(self, sequence: Sequence) -> Any:
        from ray.exceptions import RayError

        key = sequence_key(sequence)
        if key not in self._sequences:
            try:
                # As one array, which costs a task nothing when its worker already has the sequence.
                self._sequences[key] = self._ray.put(np.frombuffer(pickle.dumps(sequence), np.uint8))
            except RayError as error:
                raise TracktuneError(
                    f"Ray cannot store {sequence.title} ({_described(error)}). "
                    "Make room in Ray's temporary folder, or do without Ray: --workers 0."
                ) from None
        return self._sequences[key]

    def _note_done(self, job: Job, future: Future[Any]) -> None:
        self._done.put((job, future))

    def _ending(self, job: Job, future: Future[Any]) -> Outcome | Death:
        node = take_noted_node(self._node_keys.pop(job)) if job in self._node_keys else None
        ending: Outcome | Death = _result(future)
        if not isinstance(ending, Death):
            return ending
        if ending.reason is Reason.RAY_FAILED:
            self._sequences.pop(sequence_key(job.sequence), None)  # it may be the object that was lost
        return replace(ending, node=node)


def _result(future: Future[Any]) -> Any:
    """What a task returned, or its `Death`. Errors that another run would only repeat are raised."""
    from ray.exceptions import RayError, RayTaskError

    try:
        result = future.result()
    except RayTaskError as error:
        if isinstance(error.cause, RayError | MemoryError):  # as when its sequence could not be fetched
            return death_from(error.cause)
        if isinstance(error.cause, TracktuneError | OSError):
            raise error.cause from None
        raise
    except RayError as error:
        return death_from(error)
    if isinstance(result, str):
        raise InputError(result)
    return result


def death_from(error: BaseException) -> Death:
    """What one of Ray's errors means for the task that got it.

    Raises:
        TracktuneError: The driver's own node has failed, so that no task can run.
    """
    from ray import exceptions

    match error:
        case exceptions.LocalRayletDiedError():
            raise TracktuneError("Ray has died on this machine. The same command resumes the search.") from None
        case exceptions.NodeDiedError():
            return Death(Reason.NODE_LOST)
        case exceptions.WorkerCrashedError():
            return Death(Reason.PROCESS_ENDED)
        case exceptions.OutOfMemoryError() | MemoryError():
            return Death(Reason.OUT_OF_MEMORY, _described(error))
        case _:
            return Death(Reason.RAY_FAILED, _described(error))


def _described(error: BaseException) -> str:
    return summary(f"{type(error).__name__}: {error}")
