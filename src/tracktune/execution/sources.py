"""Where the scheduler gets its batches from."""

from collections import defaultdict, deque
from collections.abc import Hashable
from typing import Protocol

from tracktune.core.arrays import FloatArray
from tracktune.execution.batch import Batch, linking_values
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.pipeline.runner import keep_settings
from tracktune.trackers.params import Params


class BatchSource(Protocol):
    """Gives batches of one workload, and takes them back when they are complete."""

    workload: Workload
    depth: Depth

    @property
    def points_per_trial(self) -> int:
        """How many keep settings each of its trials has."""

    @property
    def trials_left(self) -> int:
        """How many it may still give."""

    @property
    def trials_at_once(self) -> int:
        """How many it can have out before it needs some back."""

    def next_batches(self, size: int) -> list[Batch]:
        """About `size` trials; none if there are no more, or none until open ones are back."""

    def take_back(self, batch: Batch) -> None:
        """Receive one of its batches with the counts filled in."""


class GivenSettings:
    """A source of settings that are known beforehand. Those that differ only in keep parameters are linked once."""

    points_per_trial = 1

    def __init__(self, workload: Workload, settings: list[Params], depth: Depth) -> None:
        self.workload = workload
        self.depth = depth
        self.counts: list[FloatArray | None] = [None] * len(settings)
        """For each setting, (count, sequence, threshold); None until it is back, and if it failed."""
        self.block_counts: list[FloatArray | None] = [None] * len(settings)
        """Likewise (count, block of time, threshold)."""
        of_linking: dict[Hashable, list[int]] = defaultdict(list)
        for number, params in enumerate(settings):
            of_linking[linking_values(params)].append(number)
        self._settings_of: dict[Batch, list[int]] = {}
        for numbers in of_linking.values():
            members = [settings[number] for number in numbers]
            self._settings_of[Batch(workload, members[:1], keep_settings(*members), depth)] = numbers
        self._unsent = deque(self._settings_of)
        self.trials_at_once = len(self._unsent)

    @property
    def trials_left(self) -> int:
        """How many linkings have not been given out."""
        return len(self._unsent)

    def next_batches(self, size: int) -> list[Batch]:
        """One linking at a time, since each has keep settings of its own."""
        return [self._unsent.popleft()] if self._unsent else []

    def take_back(self, batch: Batch) -> None:
        """Put the batch's counts in `counts` and `block_counts`."""
        if not batch.failures:
            for keep_setting, number in enumerate(self._settings_of[batch]):
                self.counts[number] = batch.counts[:, 0, keep_setting]
                self.block_counts[number] = batch.block_counts[:, 0, keep_setting]
