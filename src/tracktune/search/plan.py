"""Checks that the spec fits the data. Whatever can be refused is refused here, before any work starts."""

import itertools
import logging
from dataclasses import dataclass, replace
from pathlib import Path

from tracktune.core.content import digest
from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.datasets.data import read_seqmap
from tracktune.datasets.dataset import Dataset
from tracktune.execution.ledger import Ledger
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.pipeline.tracker_inputs import require_frames, unknown_size_remark, unread_second_set_remark, warn_of
from tracktune.search.study import Study
from tracktune.spec.entries import Entry, check_entries
from tracktune.spec.folds import Splits, make_splits
from tracktune.spec.objective import Objective
from tracktune.spec.ranges import distinct_scores
from tracktune.spec.schema import Spec
from tracktune.trackers.stages.select import needs_image_size

log = logging.getLogger(__name__)


KEYS_THAT_CHANGE_RESULTS = {"name", "metrics", "sampler", "folds", "validation", "log_top"}
"""Of a spec, besides those that go into its objectives and its studies."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A search that is ready to run."""

    spec: Spec
    rules: Rules
    objectives: tuple[Objective, ...]
    studies: list[Study]
    skipped: list[str]
    """What the data lacks, if it was allowed to."""

    @property
    def sequences_with_frames(self) -> list[Sequence]:
        """Those whose pixels are read."""
        return [sequence for study in self.studies if study.needs_frames for sequence in study.all_sequences]

    def identity(self) -> str:
        """Equal for searches that must give equal results."""
        settings = self.spec.model_dump(include=KEYS_THAT_CHANGE_RESULTS)
        return digest(settings, self.objectives, [study.identity() for study in self.studies])


def make_plan(spec: Spec, path: Path, labels: tuple[str, ...] = (), skip_missing: bool = False) -> Plan:
    """Load the data, and make a study of each tracker on each detector.

    Args:
        spec: What to search.
        path: The spec's file, for messages and for the paths in it.
        labels: The trackers to search; all if there are none.
        skip_missing: Whether to leave out what the data lacks, and not to refuse it.
    """
    entries = check_entries(spec, path, labels)
    dataset = _open_dataset(spec, skip_missing)
    objectives = _objectives(spec, dataset)
    for name in spec.validation:
        _require_sequence(name, dataset, "a validation sequence")
    sequences = dataset.load()
    studies = []
    for entry, detector in itertools.product(entries, dataset.detectors):
        of_detector = [sequence for sequence in sequences if sequence.detector == detector]
        study = _study(spec, entry, of_detector, objectives)
        if _has_its_frames(study, dataset):
            _check_tracker_inputs(study)
            studies.append(replace(study, detector_classes=dataset.detector_classes[detector]))
    skipped = list(dict.fromkeys(dataset.skipped))
    if not studies:
        raise InputError(f"Nothing is left to search: {dataset.path} has no {listing(skipped)}.")
    for lack in skipped:
        log.warning("Skipped, since the data has no %s.", lack)
    _warn_of_folds(spec, studies, objectives)
    _warn_of_tracker_inputs(studies, sequences)
    return Plan(spec=spec, rules=dataset.rules, objectives=objectives, studies=studies, skipped=skipped)


def _open_dataset(spec: Spec, skip_missing: bool) -> Dataset:
    data = spec.dataset.data()
    chosen = data.sequences or tuple(read_seqmap(data.seqmap))
    if chosen:
        data = replace(data, sequences=chosen + spec.validation)
    return Dataset(data, skip_missing)


def _objectives(spec: Spec, dataset: Dataset) -> tuple[Objective, ...]:
    objectives = spec.objectives or (Objective(metric=dataset.rules.headline),)
    for objective in objectives:
        objective.check(dataset.rules)
        for name in objective.exclude:
            _require_sequence(name, dataset, f"which the objective {objective.title} excludes")
    return objectives


def _require_sequence(name: str, dataset: Dataset, purpose: str) -> None:
    known = dict.fromkeys(alias for source in dataset.all_sources for alias in (source.name, source.title))
    if name not in known:
        dataset.missing(f"sequence {name}, {purpose}", f"{suggest(name, known)} --skip-missing goes on without it.")


def _study(spec: Spec, entry: Entry, sequences: list[Sequence], objectives: tuple[Objective, ...]) -> Study:
    tuning = []
    validation = []
    for sequence in sequences:
        if any(sequence.answers_to(name) for name in spec.validation):
            validation.append(sequence)
        else:
            tuning.append(sequence)
    workload = Workload(entry.tracker, tuning, entry.spec.timeout or spec.timeout, Ledger(entry.tracker))
    for objective in objectives:
        if not objective.includes(workload.names).any():
            raise InputError(
                f"No sequence is left for the objective {objective.title} once validation and exclusions are out."
            )
    splits = make_splits(tuning, spec.folds, objectives)
    if spec.folds:
        _require_two_folds(splits, workload, objectives)
    detector = tuning[0].detector
    space_spec = entry.space_under(workload.rules)
    space = space_spec.resolve(distinct_scores(tuning))
    return Study(
        label=entry.spec.title,
        detector=detector,
        workload=replace(workload, blocks=splits.blocks),
        splits=splits,
        validation=validation,
        space_spec=space_spec,
        space=space,
        sampler=entry.sampler(spec.sampler, space),
        # Where linking is the dear part, counting everything at once saves linking the leaders again.
        depth=Depth.HOTA if entry.tracker.load().links_slowly else spec.depth(objectives),
        references=[reference for reference in entry.references if reference.published.detector in (None, detector)],
    )


def _require_two_folds(splits: Splits, workload: Workload, objectives: tuple[Objective, ...]) -> None:
    for objective in objectives:
        if len(splits.folds) > 1 and len(splits.scope(objective, workload.names).folds) < 2:
            raise InputError(
                f"folds: the sequences that the objective {objective.title} counts are all in one fold, so none "
                "is left to choose on when that is held out. Exclude fewer sequences, or remove `folds`."
            )


def _warn_of_folds(spec: Spec, studies: list[Study], objectives: tuple[Objective, ...]) -> None:
    remarks: list[str] = []
    for study, objective in itertools.product(studies, objectives):
        remarks += study.splits.remarks(spec.folds, objective, study.workload.names)
    for remark in dict.fromkeys(remarks):
        log.warning("%s", remark)


def _warn_of_tracker_inputs(studies: list[Study], sequences: list[Sequence]) -> None:
    if any(study.tracker.uses_image_size(params) for study in studies for params in study.samples):
        warn_of(unknown_size_remark(sequences))
    warn_of(unread_second_set_remark((study.tracker for study in studies), sequences))


def _has_its_frames(study: Study, dataset: Dataset) -> bool:
    if not study.needs_frames:
        return True
    try:
        require_frames(study.tracker, study.all_sequences)
    except InputError as error:
        dataset.missing(f"frames for {study.label}", f"{error} --skip-missing leaves this tracker out.")
        return False
    return True


def _check_tracker_inputs(study: Study) -> None:
    """Refuse a study whose tracker lacks a model, a library or the size of the image."""
    for params in study.samples:
        study.tracker.check(params)
    if any(needs_image_size(params) for params in [study.baseline, *study.samples]):
        for sequence in study.all_sequences:
            sequence.image_size()
