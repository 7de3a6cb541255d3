"""Runs trials on one sequence, doing equal work once."""

from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.cache import Cache
from tracktune.core.class_split import ClassSplit
from tracktune.core.content import digest
from tracktune.core.excerpt import scored_between
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.metrics.classes import ClassCounts, sum_over_classes
from tracktune.metrics.counts import Depth
from tracktune.metrics.scorer import Scorer
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.trackers.base import Guard, Selection, SequenceCache, Tracker
from tracktune.trackers.params import Params, Stage
from tracktune.trackers.plugins.answers import PluginError
from tracktune.trackers.stages.select import select

if TYPE_CHECKING:
    from tracktune.pipeline.masking import Masker

Blocks = tuple[tuple[int, int], ...]
"""The first and the last frame of each block of time, numbered as in result files."""


class _Place(NamedTuple):
    """A trial and a score threshold, by number."""

    trial: int
    threshold: int


@dataclass
class _Linking:
    """One run of the link stage, and the trials and thresholds that it serves."""

    selection: Selection
    params: Params
    places: list[_Place] = field(default_factory=list)


def keep_settings(*settings: Params) -> KeepSettings:
    """The keep parameters of these settings of one tracker, with a row for each setting."""
    names = settings[0].names(Stage.KEEP)
    return KeepSettings(names, np.array([_values(params, names) for params in settings], np.float64))


def _values(params: Params, names: tuple[str, ...]) -> tuple[object, ...]:
    return tuple(getattr(params, name) for name in names)


def _by_setting(lane_counts: tuple[ClassCounts, ...], lane_of_setting: AnyArray) -> ClassCounts:
    return {
        category: np.concatenate([by_class[category] for by_class in lane_counts], axis=1)[:, lane_of_setting]
        for category in lane_counts[0]
    }


class Runner:
    """Selects, links, keeps and scores on one sequence. It remembers what later trials on it can use.

    Where the rules keep classes apart, each class has a runner of its own, and gives just what it would give alone.
    """

    def __init__(self, sequence: Sequence, cache: Cache) -> None:
        self.sequence = sequence
        self._sequence_cache = SequenceCache(sequence, cache)
        self._score_thresholds: tuple[float | None, ...] = sequence.rules.thresholds or (None,)
        self._block_scorers: dict[Blocks, list[Scorer]] = {}

    @cached_property
    def scorer(self) -> Scorer:
        """Made on first use, since tracking alone needs no truth."""
        return Scorer(self.sequence)

    @cached_property
    def _split(self) -> ClassSplit | None:
        return ClassSplit.of(self.sequence)

    @property
    def _scored_classes(self) -> tuple[int, ...]:
        return self.sequence.truth.classes if self.sequence.truth else ()

    @cached_property
    def _class_runners(self) -> dict[int, "Runner"]:
        assert self._split is not None
        cache = self._sequence_cache.disk
        return {category: Runner(sequence, cache) for category, sequence in self._split.sequences.items()}

    @cached_property
    def _masker(self) -> "Masker":
        from tracktune.pipeline.masking import Masker  # it imports pycocotools, which boxes do not need

        return Masker(self.sequence.detections)

    def track(self, tracker: Tracker, params: Params) -> list[Tracks]:
        """The output at each of the benchmark's score thresholds; one output where it has none."""
        outputs = self._kept_tracks(tracker, params)
        if tracker.online:
            return [tracks.numbered_as_shown() if tracks.ids is None else tracks for tracks in outputs]
        return outputs

    def _kept_tracks(self, tracker: Tracker, params: Params) -> list[Tracks]:
        if self._split and not tracker.sees_all_classes and len(self.sequence.detections):
            parts = {}
            for category, runner in self._class_runners.items():
                if len(runner.sequence.detections):
                    (parts[category],) = runner._kept_tracks(tracker, params)
            return [self._split.join(parts)]
        outputs: dict[int, Tracks] = {}
        keep_thresholds = keep_settings(params).thresholds(0)
        for linking in self._distinct_linkings(tracker, [params], searching=False):
            tracks = self._link(tracker, linking).kept(keep_thresholds)
            if self.sequence.rules.masks:
                tracks = self._masker.without_overlaps(tracks)
            for place in linking.places:
                outputs[place.threshold] = tracks
        return [outputs[index] for index in range(len(self._score_thresholds))]

    def sweep(
        self,
        tracker: Tracker,
        trials: list[Params],
        keep: KeepSettings,
        depth: Depth,
        guard: Guard = nullcontext,
        blocks: Blocks = (),
    ) -> tuple[FloatArray, dict[int, str]]:
        """Score every trial with every keep setting, at each of the benchmark's score thresholds.

        Args:
            tracker: The tracker to run.
            trials: Its settings. Their keep parameters are not used.
            keep: The keep settings.
            depth: Which counts are wanted.
            guard: Gives the context, such as a time limit, in which a plug-in runs.
            blocks: Blocks of time that are also scored, each on its own, from the same linkings.

        Returns:
            The counts, (count, trial, keep setting, threshold), and the cause of each trial that failed, by its number.
            With blocks, the last axis has the thresholds of the whole sequence, and then those of each block.
        """
        thresholds = len(self._score_thresholds)
        counts = np.zeros((depth, len(trials), len(keep), (1 + len(blocks)) * thresholds))
        failures: dict[int, str] = {}
        if self._split and not tracker.sees_all_classes:
            for category in self._scored_classes:
                class_counts, _ = self._class_runners[category].sweep(tracker, trials, keep, depth, guard, blocks)
                counts += class_counts
            return counts, failures
        scorers = [self.scorer, *self._scorers_of(blocks)]
        for linking, tracks in self._linked(tracker, trials, guard, failures):
            for span, by_class in enumerate(self._count_by_class(scorers, tracks, keep, depth)):
                linking_counts = sum_over_classes(by_class, shape=(depth, len(keep)))
                for place in linking.places:
                    threshold = self._score_thresholds[place.threshold]
                    if threshold is not None:
                        scorers[span].add_detector_counts(linking_counts, threshold)
                    counts[:, place.trial, :, span * thresholds + place.threshold] = linking_counts
        return counts, failures

    def sweep_by_class(
        self, tracker: Tracker, trials: list[Params], keep: KeepSettings, depth: Depth, guard: Guard = nullcontext
    ) -> tuple[ClassCounts, dict[int, str]]:
        """As `sweep`, with (count, trial, keep setting) for each class. Rules that have classes sweep no threshold."""
        by_class = {category: np.zeros((depth, len(trials), len(keep))) for category in self._scored_classes}
        failures: dict[int, str] = {}
        if self._split and not tracker.sees_all_classes:
            for category in by_class:
                class_counts, _ = self._class_runners[category].sweep(tracker, trials, keep, depth)
                by_class[category] = class_counts[..., 0]
            return by_class, failures
        for linking, tracks in self._linked(tracker, trials, guard, failures):
            (of_linking,) = self._count_by_class([self.scorer], tracks, keep, depth)
            for category, linking_counts in of_linking.items():
                for place in linking.places:
                    by_class[category][:, place.trial] = linking_counts
        return by_class, failures

    def _scorers_of(self, blocks: Blocks) -> list[Scorer]:
        if blocks not in self._block_scorers:
            self._block_scorers[blocks] = [Scorer(scored_between(self.sequence, *block)) for block in blocks]
        return self._block_scorers[blocks]

    def _count_by_class(
        self, scorers: list[Scorer], tracks: Tracks, keep: KeepSettings, depth: Depth
    ) -> list[ClassCounts]:
        """For each scorer, the (count, keep setting) of the tracks that each setting keeps."""
        if not (self.sequence.rules.masks and self._masker.may_overlap(tracks)):
            return [scorer.count_by_class(tracks, keep, depth) for scorer in scorers]
        # A dropped track uncovers the masks behind it, so each lane has a geometry of its own.
        _, setting_of_lane, lane_of_setting = np.unique(keep.lanes(tracks).lane, return_index=True, return_inverse=True)
        lane_counts = []
        for setting in setting_of_lane:
            output = self._masker.without_overlaps(tracks.kept(keep.thresholds(setting)))
            lane_counts.append([scorer.count_by_class(output, KeepSettings(), depth) for scorer in scorers])
        return [_by_setting(of_scorer, lane_of_setting) for of_scorer in zip(*lane_counts, strict=True)]

    def _linked(
        self, tracker: Tracker, trials: list[Params], guard: Guard, failures: dict[int, str]
    ) -> Iterator[tuple[_Linking, Tracks]]:
        """Each linking of a search with its tracks. The cause of a trial that fails goes into `failures`."""
        for linking in self._distinct_linkings(tracker, trials, searching=True):
            if all(place.trial in failures for place in linking.places):
                continue
            try:
                tracks = self._link(tracker, linking, guard)
            except PluginError as error:
                for place in linking.places:
                    failures[place.trial] = str(error)
                continue
            yield linking, tracks

    def _link(self, tracker: Tracker, linking: _Linking, guard: Guard = nullcontext) -> Tracks:
        tracks = tracker.link_guarded(linking.selection, linking.params, guard)
        if self.sequence.rules.masks:
            return self._masker.with_masks(tracks)
        return tracks

    def _distinct_linkings(self, tracker: Tracker, trials: list[Params], searching: bool) -> Iterator[_Linking]:
        """Each linking that has to be run. Those of one selection come in a row, so that they share its overlaps."""
        queue = deque(self._plan_linkings(tracker, trials))
        tracker.prepare([(linking.selection, linking.params) for linking in queue], searching)
        while queue:
            yield queue.popleft()  # a selection's overlaps are freed with its last linking

    def _plan_linkings(self, tracker: Tracker, trials: list[Params]) -> list[_Linking]:
        """Trials and thresholds share a linking if they select the same detections and have equal link parameters."""
        select_names = tracker.Params.names(Stage.SELECT)
        link_names = tracker.link_parameters
        has_several_places = len(trials) * len(self._score_thresholds) > 1
        key_of_setting: dict[tuple[object, ...], str] = {}
        selections: dict[str, Selection] = {}
        linkings: dict[str, dict[tuple[object, ...], _Linking]] = {}  # by selection, then by link parameters
        for trial, params in enumerate(trials):
            select_values = _values(params, select_names)
            link_values = _values(params, link_names)
            for number, threshold in enumerate(self._score_thresholds):
                setting = (threshold, *select_values)
                if setting not in key_of_setting:
                    index = select(self._sequence_cache, params, threshold, online=tracker.online)
                    key_of_setting[setting] = digest(index) if has_several_places else ""
                    selections.setdefault(key_of_setting[setting], Selection(self._sequence_cache, index))
                key = key_of_setting[setting]
                of_selection = linkings.setdefault(key, {})
                if link_values not in of_selection:
                    of_selection[link_values] = _Linking(selections[key], params)
                of_selection[link_values].places.append(_Place(trial=trial, threshold=number))
        return [linking for of_selection in linkings.values() for linking in of_selection.values()]
