"""Runs trials on one sequence, doing equal work once."""

import itertools
from collections.abc import Iterator
from contextlib import nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.core.cache import Cache
from tracktune.core.content import digest
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.metrics.counts import Depth
from tracktune.metrics.scorer import Scorer
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.trackers.base import Guard, Selection, SequenceCache, Tracker
from tracktune.trackers.params import Params, Stage
from tracktune.trackers.plugins.adapter import PluginError
from tracktune.trackers.stages.select import select

if TYPE_CHECKING:
    from tracktune.pipeline.masking import Masker

Place = tuple[int, int]
"""A trial and a score threshold, by number."""


def keep_settings(*settings: Params) -> KeepSettings:
    names = settings[0].names(Stage.KEEP)
    return KeepSettings(names, np.array([[getattr(each, name) for name in names] for each in settings], np.float64))


class Runner:
    def __init__(self, sequence: Sequence, cache: Cache) -> None:
        self.sequence, self._sequence_cache = sequence, SequenceCache(sequence, cache)
        self.floors: tuple[float | None, ...] = sequence.rules.thresholds or (None,)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.sequence)

    @cached_property
    def _masker(self) -> "Masker":
        from tracktune.pipeline.masking import Masker

        return Masker(self.sequence.detections)

    def track(self, tracker: Tracker, params: Params) -> list[Tracks]:
        """The output at each of the benchmark's score thresholds; one output where it has none."""
        outputs: dict[int, Tracks] = {}
        thresholds = keep_settings(params).thresholds(0)
        for selection, _, places in self._distinct(tracker, [params], searching=False):
            tracks = self._link(tracker, selection, params).kept(thresholds)
            tracks = self._masker.settled(tracks) if self.sequence.rules.masks else tracks
            outputs |= {floor: tracks for _, floor in places}
        return [outputs[floor] for floor in range(len(self.floors))]

    def sweep(
        self, tracker: Tracker, trials: list[Params], keep: KeepSettings, depth: Depth, guard: Guard = nullcontext
    ) -> tuple[FloatArray, dict[int, str]]:
        """(count, trial, keep setting, threshold), and the cause of each trial that failed."""
        counts, failures = np.zeros((depth, len(trials), len(keep), len(self.floors))), dict[int, str]()
        for selection, params, places in self._distinct(tracker, trials, searching=True):
            if all(trial in failures for trial, _ in places):
                continue
            try:
                tracks = self._link(tracker, selection, params, guard)
            except PluginError as error:
                failures |= {trial: str(error) for trial, _ in places}
                continue
            found = self.count(tracks, keep, depth)
            for trial, floor in places:
                if (threshold := self.floors[floor]) is not None:
                    self.scorer.add_detector_counts(found, threshold)
                counts[:, trial, :, floor] = found
        return counts, failures

    def count(self, tracks: Tracks, keep: KeepSettings, depth: Depth) -> FloatArray:
        if not (self.sequence.rules.masks and self._masker.may_overlap(tracks)):
            return self.scorer.count(tracks, keep, depth)
        # A dropped track uncovers the masks behind it, so each lane has a geometry of its own.
        _, settings, lane = np.unique(keep.lanes(tracks).lane, return_index=True, return_inverse=True)
        outputs = (self._masker.settled(tracks.kept(keep.thresholds(setting))) for setting in settings)
        return np.concatenate([self.scorer.count(output, KeepSettings(), depth) for output in outputs], axis=1)[:, lane]

    def _link(self, tracker: Tracker, selection: Selection, params: Params, guard: Guard = nullcontext) -> Tracks:
        tracks = tracker.link_guarded(selection, params, guard)
        return self._masker.dressed(tracks) if self.sequence.rules.masks else tracks

    def _distinct(
        self, tracker: Tracker, trials: list[Params], searching: bool
    ) -> Iterator[tuple[Selection, Params, list[Place]]]:
        """Each distinct linking with the places that it serves, those of one selection in a row."""
        select_names, link_names = tracker.Params.names(Stage.SELECT), tracker.Params.names(Stage.LINK)
        chosen: dict[tuple[object, ...], str] = {}
        selections: dict[str, Selection] = {}
        linkings: dict[str, dict[tuple[object, ...], list[Place]]] = {}
        for (trial, params), (number, floor) in itertools.product(enumerate(trials), enumerate(self.floors)):
            setting = (floor, *(getattr(params, name) for name in select_names))
            if setting not in chosen:
                index = select(self._sequence_cache, params, floor)
                chosen[setting] = digest(index) if len(trials) * len(self.floors) > 1 else ""
                selections.setdefault(chosen[setting], Selection(self._sequence_cache, index))
            linking = tuple(getattr(params, name) for name in link_names)
            linkings.setdefault(chosen[setting], {}).setdefault(linking, []).append((trial, number))
        tracker.prepare(
            [(selections[key], trials[places[0][0]]) for key, each in linkings.items() for places in each.values()],
            searching,
        )
        for key, each in linkings.items():
            selection = selections.pop(key)  # and with it go its overlaps
            for places in each.values():
                yield selection, trials[places[0][0]], places
