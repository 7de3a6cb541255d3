"""Checks a spec's trackers, as far as that goes without the data."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tracktune.core.errors import InputError, suggest
from tracktune.core.rules import Rules
from tracktune.metrics.formulas import METRICS
from tracktune.pipeline.config import Config
from tracktune.pipeline.documents import read_mapping
from tracktune.spec.ranges import SpaceSpec
from tracktune.spec.schema import Published, SamplerSpec, Spec, TrackerSpec
from tracktune.spec.space import Space
from tracktune.trackers.params import Params, Role
from tracktune.trackers.registry import TrackerRef, find_tracker

MAX_GRID_POINTS = 10_000_000
MAX_GRID_TRIALS = 250_000
SAMPLE_DEFAULT_SPACE_ABOVE = 2_000
"""A tracker's default space with more trials than this is sampled, unless the spec names a sampler."""
TABLE_COLUMNS = ("label", "detector", "point")
SAMPLING_ADVICE = "sample it: sampler: {trials: 200}"


@dataclass(frozen=True)
class Reference:
    """A setting to show beside the winner."""

    params: Params
    published: Published


@dataclass(frozen=True)
class Entry:
    """One of the spec's trackers, loaded, with its ranges and its references."""

    spec: TrackerSpec
    tracker: TrackerRef
    space: SpaceSpec
    references: list[Reference]

    def space_under(self, rules: Rules) -> SpaceSpec:
        """Its ranges, once the rules are known. A default space adapts to them; one that is written must fit."""
        tracker = self.tracker.load()
        if self.spec.space is None:
            return replace(self.space, ranges=tracker.default_space(rules))
        score_floor = tracker.parameter_with(Role.SCORE_FLOOR)
        if rules.thresholds and score_floor in self.space.ranges:
            raise InputError(
                f"{self.space.place}.{score_floor} cannot be set: the {rules.name} protocol sweeps it. Remove it."
            )
        return self.space

    def sampler(self, wanted: SamplerSpec | None, space: Space) -> SamplerSpec:
        """The spec's sampler, or else the one that suits the space."""
        if wanted is None and self.spec.space is None and space.trials > SAMPLE_DEFAULT_SPACE_ABOVE:
            return SamplerSpec()
        sampler = wanted or SamplerSpec(name="grid")
        if sampler.is_grid:
            _check_grid(space, self.space.place)
        return sampler


def check_entries(spec: Spec, path: Path, labels: tuple[str, ...] = ()) -> list[Entry]:
    """The trackers of the spec in the file `path`, or those with these labels."""
    titles = [tracker.title for tracker in spec.trackers]
    for label in labels:
        if label not in titles:
            raise InputError(f"{path} has no tracker labelled {label}. {suggest(label, titles)}")
    entries = [
        _entry(tracker, f"{path}: trackers[{index}]", path.parent, online=spec.online)
        for index, tracker in enumerate(spec.trackers)
        if not labels or tracker.title in labels
    ]
    no_scores = np.empty(0)
    for entry in entries:
        entry.sampler(spec.sampler, entry.space.resolve(no_scores))
    return entries


def _entry(spec: TrackerSpec, place: str, folder: Path, online: bool) -> Entry:
    values = []
    for written in (spec.space or {}).values():
        values += written if isinstance(written, list) else [written]
    try:
        reference = find_tracker(spec.tracker, folder, values)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    if online:
        reference = reference.as_online(place)
    tracker = reference.load()
    for name in tracker.Params.model_fields:
        if name in TABLE_COLUMNS or name in METRICS:
            raise InputError(
                f"{place}: {spec.tracker} has a parameter called {name}, which the results table needs. Rename it."
            )
    ranges = tracker.default_space() if spec.space is None else spec.space
    return Entry(
        spec=spec,
        tracker=reference,
        space=SpaceSpec(tracker, spec.tracker, ranges, place=f"{place}.space", folder=folder),
        references=[_reference(written, reference, place, folder) for written in spec.references],
    )


def _reference(written: str | dict[str, Any], tracker: TrackerRef, place: str, folder: Path) -> Reference:
    """From a config that is written inline, or from the name of its file."""
    if isinstance(written, dict):
        return _reference_of(written, "reference", tracker, place, folder)
    path = folder / written
    return _reference_of(read_mapping(path, "tracker: iou"), path.stem, tracker, str(path), path.parent)


def _reference_of(document: dict[str, Any], name: str, tracker: TrackerRef, place: str, folder: Path) -> Reference:
    config = Config.of(document, place, folder)
    if config.tracker.name != tracker.name:
        raise InputError(f"{place} is a config of {config.tracker.name}, so it is no reference for {tracker.name}.")
    if tracker.online:
        config = config.as_online(place)
    published = Published.checked(document.get("published") or {}, f"{place}: published")
    if "name" not in published.model_fields_set:
        published = published.model_copy(update={"name": name})
    return Reference(config.params, published)


def _check_grid(space: Space, place: str) -> None:
    if space.continuous:
        raise InputError(
            f"{place}.{space.continuous[0]} is continuous. Give it a step or a count, or {SAMPLING_ADVICE}."
        )
    points = int(space.trials) * space.points_per_trial
    if points > MAX_GRID_POINTS or space.trials > MAX_GRID_TRIALS:
        raise InputError(
            f"{place} is a grid of {points:,} points in {space.trials:,} trials; the limits are "
            f"{MAX_GRID_POINTS:,} and {MAX_GRID_TRIALS:,}. Use fewer values, or {SAMPLING_ADVICE}."
        )
