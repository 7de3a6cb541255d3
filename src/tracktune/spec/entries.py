"""Checks a spec's trackers, as far as that goes without the data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracktune.core.errors import InputError, suggest
from tracktune.metrics.formulas import METRICS
from tracktune.pipeline.config import Config
from tracktune.pipeline.documents import read_mapping
from tracktune.spec.schema import Published, SamplerSpec, Spec, TrackerSpec, checked
from tracktune.spec.space import Interval, Space, SpaceSpec, default_ranges
from tracktune.trackers.params import Params
from tracktune.trackers.registry import TrackerRef, find_tracker

MAX_GRID_POINTS = 10_000_000
MAX_GRID_TRIALS = 250_000
SAMPLE_DEFAULT_SPACE_ABOVE = 2_000
"""A tracker's default space with more trials than this is sampled, unless the spec names a sampler."""
TABLE_COLUMNS = ("label", "detector", "point")


@dataclass(frozen=True)
class Reference:
    params: Params
    published: Published


@dataclass(frozen=True)
class Entry:
    """One of the spec's trackers, checked as far as that goes without the data."""

    spec: TrackerSpec
    tracker: TrackerRef
    space: SpaceSpec
    references: list[Reference]


def check_entries(spec: Spec, path: Path, labels: tuple[str, ...] = ()) -> list[Entry]:
    titles = [each.title for each in spec.trackers]
    for label in set(labels) - set(titles):
        raise InputError(f"{path} has no tracker labelled {label}. {suggest(label, titles)}")
    chosen = [(index, each) for index, each in enumerate(spec.trackers) if each.title in (labels or titles)]
    entries = [_entry(each, f"{path}: trackers[{index}]", path.parent) for index, each in chosen]
    for entry in entries:
        choose_sampler(spec, entry, entry.space.resolve(np.empty(0)))
    return entries


def _entry(spec: TrackerSpec, place: str, folder: Path) -> Entry:
    try:
        tracker = find_tracker(spec.tracker, folder)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    kind = tracker.load().Params
    for name in kind.model_fields.keys() & {*TABLE_COLUMNS, *METRICS}:
        raise InputError(
            f"{place}: {spec.tracker} has a parameter called {name}, which the results table needs. Rename it."
        )
    ranges = default_ranges(kind) if spec.space is None else spec.space
    references = [_reference(each, tracker, place, folder) for each in spec.references]
    return Entry(spec, tracker, SpaceSpec(kind, spec.tracker, ranges, f"{place}.space", folder), references)


def _reference(written: str | dict[str, Any], tracker: TrackerRef, place: str, folder: Path) -> Reference:
    document, name = written, "reference"
    if isinstance(written, str):
        path = folder / written
        document, name, place, folder = read_mapping(path, "tracker: iou"), path.stem, str(path), path.parent
    assert isinstance(document, dict)
    config = Config.of(document, place, folder)
    if config.tracker != tracker:
        raise InputError(f"{place} is a config of {config.tracker.name}, so it is no reference for {tracker.name}.")
    published = checked(Published, document.get("published") or {}, f"{place}: published")
    return Reference(
        config.params,
        published if "name" in published.model_fields_set else published.model_copy(update={"name": name}),
    )


def choose_sampler(spec: Spec, entry: Entry, space: Space) -> SamplerSpec:
    if spec.sampler is None and entry.spec.space is None and space.trials > SAMPLE_DEFAULT_SPACE_ABOVE:
        return SamplerSpec(name="tpe")
    sampler = spec.sampler or SamplerSpec(name="grid")
    advice = "sample it: sampler: {name: tpe, trials: 200}"
    if sampler.name == "grid":
        for name in (name for name, each in space.ranges.items() if isinstance(each, Interval)):
            raise InputError(f"{entry.space.place}.{name} is continuous. Give it a step or a count, or {advice}.")
        points = int(space.trials) * space.points_per_trial
        if points > MAX_GRID_POINTS or space.trials > MAX_GRID_TRIALS:
            raise InputError(
                f"{entry.space.place} is a grid of {points:,} points in {space.trials:,} trials; the limits are "
                f"{MAX_GRID_POINTS:,} and {MAX_GRID_TRIALS:,}. Use fewer values, or {advice}."
            )
    return sampler
