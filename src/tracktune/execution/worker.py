"""The unit of work: a batch of trials on one sequence, wherever it runs."""

import faulthandler
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow

from tracktune.core.arrays import FloatArray
from tracktune.core.cache import Cache
from tracktune.core.compiled import stopwatch
from tracktune.core.errors import TracktuneError
from tracktune.core.sequence import Sequence
from tracktune.metrics.counts import Depth
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.runner import Runner
from tracktune.trackers.params import Values
from tracktune.trackers.plugins.adapter import PluginError
from tracktune.trackers.registry import TrackerRef

REMEMBERED_ROWS = 4_000_000
"""A process keeps the overlaps of its latest sequences, up to about this many detections and truth boxes."""
HARD_STOP_SECONDS = 5.0

_codec = pyarrow.Codec("zstd", compression_level=1)


@dataclass(frozen=True)
class Task:
    tracker: TrackerRef
    sequence_key: str
    trials: list[Values]
    keep: KeepSettings
    depth: Depth
    timeout: float
    cache: Cache


@dataclass(frozen=True)
class Outcome:
    counts: list[bytes]
    """For each trial, (counts, keep settings, thresholds), packed."""
    failures: dict[int, str]
    seconds: float


def sequence_key(sequence: Sequence) -> str:
    return f"{sequence.fingerprint} {sequence.title} {sequence.frames and sequence.frames.path}"


def pack(counts: FloatArray) -> bytes:
    packed: bytes = _codec.compress(counts.data, asbytes=True)
    return packed


def unpack(packed: bytes, shape: tuple[int, int, int]) -> FloatArray:
    return np.frombuffer(_codec.decompress(packed, 8 * shape[0] * shape[1] * shape[2]), np.float64).reshape(shape)


class Worker:
    def __init__(self, may_exit: bool = False) -> None:
        """A worker that `may_exit` ends its own process if a plug-in hangs where no signal reaches it."""
        self._runners: dict[str, Runner] = {}
        self._may_exit = may_exit

    def run(self, task: Task, load_sequence: Callable[[], Sequence]) -> Outcome:
        runner, tracker = self._runner(task, load_sequence), task.tracker.load()
        trials = [tracker.Params.model_construct(**values) for values in task.trials]  # type: ignore[arg-type]
        limit = (
            partial(self._time_limit, task.timeout, runner.sequence.title) if task.tracker.is_plugin else nullcontext
        )
        with stopwatch() as seconds:
            counts, failures = runner.sweep(tracker, trials, task.keep, task.depth, limit)
        return Outcome(
            [pack(np.ascontiguousarray(counts[:, trial])) for trial in range(len(trials))], failures, seconds()
        )

    def _runner(self, task: Task, load_sequence: Callable[[], Sequence]) -> Runner:
        runner = self._runners.pop(task.sequence_key, None) or Runner(load_sequence(), task.cache)
        while self._runners and sum(_rows(each.sequence) for each in self._runners.values()) > REMEMBERED_ROWS:
            # Sequences come round in turn, so dropping the oldest would always drop the one that is needed next.
            self._runners.popitem()
        self._runners[task.sequence_key] = runner
        return runner

    @contextmanager
    def _time_limit(self, seconds: float, sequence: str) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            raise TracktuneError(
                "A plug-in's timeout needs the main thread. Give the search workers, or call it from there."
            )
        previous = signal.signal(signal.SIGALRM, _raise_timeout)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        if self._may_exit:
            faulthandler.dump_traceback_later(seconds + HARD_STOP_SECONDS, exit=True, file=sys.__stderr__ or 2)
        try:
            yield
        except _Timeout:
            raise PluginError(f"{sequence}: still running after the timeout of {seconds:g} s.") from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
            if self._may_exit:
                faulthandler.cancel_dump_traceback_later()


class _Timeout(BaseException):
    """Not an Exception, so that a plug-in's own handlers let it through."""


def _raise_timeout(*_: object) -> None:
    raise _Timeout


def _rows(sequence: Sequence) -> int:
    return len(sequence.detections) + (len(sequence.truth.rows) if sequence.truth else 0)
