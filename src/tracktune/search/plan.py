"""Holds a spec against the data. Whatever can be refused is refused here, before any work starts."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.core.content import digest
from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Dataset
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.spec.entries import Entry, Reference, check_entries, choose_sampler
from tracktune.spec.objective import Objective
from tracktune.spec.schema import SamplerSpec, Spec
from tracktune.spec.space import Space, SpaceSpec, default_ranges
from tracktune.trackers.params import Params
from tracktune.trackers.stages.select import needs_image_size

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Study:
    """One tracker on one detector."""

    label: str
    detector: str
    workload: Workload
    space_spec: SpaceSpec
    space: Space
    sampler: SamplerSpec
    depth: Depth
    references: list[Reference]
    validation: list[Sequence]

    def without(self, held_out: list[int]) -> "Study":
        """The study as if these sequences did not exist: ranges are fitted to the others."""
        rest = [sequence for at, sequence in enumerate(self.workload.sequences) if at not in held_out]
        return replace(self, workload=self.workload.on(rest), space=self.space_spec.resolve(distinct_scores(rest)))

    def samples(self) -> list[Params]:
        """A setting for each listed value, valid or not: between them they need whatever any point needs."""
        pinned, ranges = self.space.pinned, self.space.trial_axes.items()
        changes = [{}, *({name: value} for name, each in ranges if isinstance(each, tuple) for value in each[:100])]
        settings = (self.space.baseline().model_copy(update=pinned | change) for change in changes)
        return [*settings, *(reference.params for reference in self.references)]

    @property
    def needs_frames(self) -> bool:
        return any(map(self.workload.tracker.load().needs_frames, [self.space.baseline(), *self.samples()]))

    def identity(self) -> str:
        tracker, sequences = self.workload.tracker, [*self.workload.sequences, *self.validation]
        pixels = self.needs_frames
        content = [(each.title, each.fingerprint, each.pixels().digest if pixels else "") for each in sequences]
        inputs = sorted({tracker.load().check(params) for params in self.samples()})
        return digest(self.label, self.workload.code_version, self.space.written(), self.references, content, inputs)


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
    sampler = choose_sampler(spec, entry, space)
    # Where linking is the dear part, counting everything at once saves linking the leaders again.
    depth = Depth.HOTA if entry.tracker.is_plugin else spec.depth
    references = [each for each in entry.references if each.published.detector in (None, detector)]
    workload = Workload(entry.tracker, tuning, entry.spec.timeout or spec.timeout)
    return Study(entry.spec.title, detector, workload, space_spec, space, sampler, depth, references, validation)


def _has_its_frames(study: Study, dataset: Dataset) -> bool:
    sequences = [*study.workload.sequences, *study.validation]
    try:
        for sequence in sequences if study.needs_frames else ():
            sequence.pixels()
    except InputError as error:
        dataset.missing(f"frames for {study.label}", f"{error} --skip-missing leaves this tracker out.")
        return False
    for params in study.samples():
        study.workload.tracker.load().check(params)
    if any(needs_image_size(params) for params in [study.space.baseline(), *study.samples()]):
        for sequence in sequences:
            sequence.image_size()
    return True
