"""Holds a spec against the data. Whatever can be refused is refused here, before any work starts."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from tracktune.core.arrays import FloatArray
from tracktune.core.content import digest
from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Dataset
from tracktune.metrics.counts import Depth
from tracktune.metrics.figures import METRICS
from tracktune.pipeline.config import Config
from tracktune.pipeline.documents import read_mapping
from tracktune.search.objective import Objective, Section
from tracktune.search.space import Interval, Space, SpaceSpec, default_ranges
from tracktune.search.spec import LEAVE_ONE_OUT, SamplerSpec, Spec, TrackerSpec, checked
from tracktune.search.task import Testbed
from tracktune.trackers.params import Params
from tracktune.trackers.registry import TrackerRef, find_tracker
from tracktune.trackers.select import needs_image_size

log = logging.getLogger(__name__)

MAX_GRID_POINTS = 10_000_000
MAX_GRID_TRIALS = 250_000
SAMPLE_DEFAULT_SPACE_ABOVE = 2_000
"""A tracker's default space with more trials than this is sampled, unless the spec names a sampler."""
TABLE_COLUMNS = ("label", "detector", "point")


class Published(Section):
    name: str = "reference"
    detector: str | None = None
    objective: str | None = None
    source: str = ""
    metrics: dict[str, int | float] = Field(default_factory=dict)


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


@dataclass(frozen=True)
class Study:
    """One tracker on one detector."""

    label: str
    detector: str
    testbed: Testbed
    space_spec: SpaceSpec
    space: Space
    sampler: SamplerSpec
    depth: Depth
    references: list[Reference]
    validation: list[Sequence]

    def without(self, held_out: list[int]) -> "Study":
        """The study as if these sequences did not exist: ranges are fitted to the others."""
        rest = [sequence for at, sequence in enumerate(self.testbed.sequences) if at not in held_out]
        return replace(self, testbed=self.testbed.on(rest), space=self.space_spec.resolve(distinct_scores(rest)))

    def samples(self) -> list[Params]:
        """A setting for each listed value, valid or not: between them they need whatever any point needs."""
        pinned, ranges = self.space.pinned, self.space.trial_axes.items()
        changes = [{}, *({name: value} for name, each in ranges if isinstance(each, tuple) for value in each[:100])]
        settings = (self.space.baseline().model_copy(update=pinned | change) for change in changes)
        return [*settings, *(reference.params for reference in self.references)]

    @property
    def needs_frames(self) -> bool:
        return any(map(self.testbed.tracker.load().needs_frames, [self.space.baseline(), *self.samples()]))

    def identity(self) -> str:
        tracker, sequences = self.testbed.tracker, [*self.testbed.sequences, *self.validation]
        pixels = self.needs_frames
        content = [(each.title, each.fingerprint, each.pixels().digest if pixels else "") for each in sequences]
        inputs = sorted({tracker.load().check(params) for params in self.samples()})
        return digest(self.label, self.testbed.code_version, self.space.written(), self.references, content, inputs)


@dataclass(frozen=True)
class Plan:
    spec: Spec
    rules: Rules
    objectives: tuple[Objective, ...]
    studies: list[Study]
    skipped: list[str]

    def identity(self) -> str:
        """Equal for searches that must give equal results."""
        settings = self.spec.model_dump(include={"name", "metrics", "sampler", "folds", "validation", "log_top"})
        return digest(settings, self.objectives, [study.identity() for study in self.studies])


def distinct_scores(sequences: list[Sequence]) -> FloatArray:
    return np.unique(np.concatenate([sequence.detections.score for sequence in sequences]))


def fold_members(sequences: int, folds: int | str | None) -> list[list[int]]:
    count = sequences if folds in (None, LEAVE_ONE_OUT) else min(int(str(folds)), sequences)
    return [list(range(fold, sequences, count)) for fold in range(count)]


def check_entries(spec: Spec, path: Path, labels: tuple[str, ...] = ()) -> list[Entry]:
    titles = [each.title for each in spec.trackers]
    for label in set(labels) - set(titles):
        raise InputError(f"{path} has no tracker labelled {label}. {suggest(label, titles)}")
    chosen = [(index, each) for index, each in enumerate(spec.trackers) if each.title in (labels or titles)]
    entries = [_entry(each, f"{path}: trackers[{index}]", path.parent) for index, each in chosen]
    for entry in entries:
        _sampler(spec, entry, entry.space.resolve(np.empty(0)))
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


def _sampler(spec: Spec, entry: Entry, space: Space) -> SamplerSpec:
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


def make_plan(spec: Spec, path: Path, labels: tuple[str, ...] = (), skip_missing: bool = False) -> Plan:
    entries, data = check_entries(spec, path, labels), spec.dataset.data()
    dataset = Dataset(
        replace(data, sequences=data.sequences + spec.validation) if data.sequences else data, skip_missing
    )
    objectives = _objectives(spec, dataset)
    for name in spec.validation:
        _require_sequence(name, dataset, "a validation sequence")
    sequences, studies = dataset.load(), []
    for entry in entries:
        for detector in dataset.detectors:
            study = _study(spec, entry, [each for each in sequences if each.detector == detector], objectives)
            if _has_its_frames(study, dataset):
                studies.append(study)
    skipped = list(dict.fromkeys(dataset.skipped))
    if not studies:
        raise InputError(f"Nothing is left to search: {dataset.path} has no {listing(skipped)}.")
    for each in skipped:
        log.warning("Skipped, since the data has no %s.", each)
    return Plan(spec, dataset.rules, objectives, studies, skipped)


def _objectives(spec: Spec, dataset: Dataset) -> tuple[Objective, ...]:
    objectives = spec.objectives or (Objective(metric=dataset.rules.headline),)
    for objective in objectives:
        objective.check(dataset.rules)
        for name in objective.exclude:
            _require_sequence(name, dataset, f"which the objective {objective.title} excludes")
    return objectives


def _require_sequence(name: str, dataset: Dataset, role: str) -> None:
    names = dict.fromkeys(each for source in dataset.all_sources for each in (source.name, source.title))
    if name not in names:
        dataset.missing(f"sequence {name}, {role}", f"{suggest(name, names)} --skip-missing goes on without it.")


def _study(spec: Spec, entry: Entry, sequences: list[Sequence], objectives: tuple[Objective, ...]) -> Study:
    rules, detector = sequences[0].rules, sequences[0].detector
    validation = [each for each in sequences if any(map(each.answers_to, spec.validation))]
    tuning = [each for each in sequences if not any(map(each.answers_to, spec.validation))]
    for objective in objectives:
        if not objective.includes((each.name, each.title) for each in tuning).any():
            raise InputError(
                f"No sequence is left for the objective {objective.title} once validation and exclusions are out."
            )
    space_spec = entry.space
    if entry.spec.space is None:
        space_spec = replace(space_spec, ranges=default_ranges(space_spec.kind, rules))
    elif rules.thresholds and "sigma_l" in space_spec.ranges:
        raise InputError(f"{space_spec.place}.sigma_l cannot be set: the {rules.name} protocol sweeps it. Remove it.")
    space = space_spec.resolve(distinct_scores(tuning))
    sampler = _sampler(spec, entry, space)
    # Where linking is the dear part, counting everything at once saves linking the leaders again.
    depth = Depth.HOTA if entry.tracker.is_plugin else spec.depth
    references = [each for each in entry.references if each.published.detector in (None, detector)]
    testbed = Testbed(entry.tracker, tuning, entry.spec.timeout or spec.timeout)
    return Study(entry.spec.title, detector, testbed, space_spec, space, sampler, depth, references, validation)


def _has_its_frames(study: Study, dataset: Dataset) -> bool:
    sequences = [*study.testbed.sequences, *study.validation]
    try:
        for sequence in sequences if study.needs_frames else ():
            sequence.pixels()
    except InputError as error:
        dataset.missing(f"frames for {study.label}", f"{error} --skip-missing leaves this tracker out.")
        return False
    for params in study.samples():
        study.testbed.tracker.load().check(params)
    if any(needs_image_size(params) for params in [study.space.baseline(), *study.samples()]):
        for sequence in sequences:
            sequence.image_size()
    return True
