"""Puts each sequence's truth and its detections or results together, with their classes settled."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE
from tracktune.core.errors import InputError, listing
from tracktune.core.rows import Rows
from tracktune.core.sequence import Truth
from tracktune.datasets import checks
from tracktune.datasets.class_choice import ClassChoice
from tracktune.datasets.data import Data
from tracktune.datasets.format import Format, Source
from tracktune.datasets.mot import Custom, Mot17
from tracktune.datasets.numbering import Files
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.truth_classes import TruthClasses, classes_in


class Read(NamedTuple):
    """What the readers gave for one source."""

    source: Source
    truth: Annotations | None
    rows: Annotations | None
    """Detections or results; None where only the truth is wanted."""
    rows_path: Path
    are_results: bool = False
    detections_beside: Rows | None = None
    second_detections: Annotations | None = None


class Assembler:
    """Makes the `Files` that frames are numbered from.

    Args:
        data: The options.
        preset: The format.
        classes: Those of the truth; None if there is none.
        with_truth: Whether the sequences are to be scored. If not, the truth only says how classes are numbered.

    Attributes:
        detector_classes: For each detector that was assembled, `ClassChoice.detector_classes`.
    """

    def __init__(self, data: Data, preset: Format, classes: TruthClasses | None, with_truth: bool) -> None:
        self._data = data
        self._preset = preset
        self._classes = classes
        self._with_truth = with_truth
        self._truths: dict[tuple[int, tuple[int, ...], bool], Truth] = {}
        self.detector_classes: dict[str, tuple[int | str, ...]] = {}

    def assemble(self, reads: list[Read], keeps_truth: bool) -> list[Files]:
        """In the same order. Each detector numbers its classes in its own way, but alike in all its files."""
        all_files: dict[int, Files] = {}
        for detector in dict.fromkeys(read.source.detector for read in reads):
            own_reads = {index: read for index, read in enumerate(reads) if read.source.detector == detector}
            files = [file for read in own_reads.values() for file in (read.rows, read.second_detections) if file]
            choice = self._choice(files)
            self.detector_classes[detector] = choice.detector_classes
            named = iter(choice.files)
            for index, read in own_reads.items():
                read = read._replace(
                    truth=read.truth if keeps_truth else None,
                    rows=next(named) if read.rows else None,
                    second_detections=next(named) if read.second_detections else None,
                )
                all_files[index] = self._files(read, choice)
            if self._with_truth:
                choice.warn_of_unmatched_classes()
        if self._with_truth:
            self._refuse_nothing_to_score(list(all_files.values()), choice)
            choice.warn_of_unscored_truth()
        return [all_files[index] for index in range(len(reads))]

    def _choice(self, files: list[Annotations]) -> ClassChoice:
        try:
            return ClassChoice(self._data, self._preset, self._classes, files)
        except InputError:
            has_own_rules = self._preset.is_benchmark and self._data.format is not None
            if self._with_truth or self._classes is None or has_own_rules or not isinstance(self._preset, Mot17):
                raise
        # Detections that cannot be matched to the truth can still be tracked, in their own classes.
        return ClassChoice(self._data, Custom(), None, files)

    def _files(self, read: Read, choice: ClassChoice) -> Files:
        truth = read.truth
        second = read.second_detections
        return Files(
            source=read.source,
            truth=self._truth(truth, read.source, choice) if truth else None,
            rows=_rows(read.rows, choice, read.are_results) if read.rows else Rows.empty(),
            rows_path=read.rows_path,
            rules=choice.rules,
            class_names=choice.names,
            result_classes=choice.result_classes,
            truth_annotations=truth,
            annotations=read.rows,
            detections_beside=read.detections_beside,
            second_detections=_rows(second, choice, are_results=False) if second else None,
        )

    def _truth(self, annotations: Annotations, source: Source, choice: ClassChoice) -> Truth:
        assert self._classes is not None
        key = (id(annotations), choice.scored, choice.is_merged)
        if key in self._truths:
            return self._truths[key]
        checks.refuse_detections_as_truth(annotations)
        annotations = self._classes.renumbered(annotations)
        category = annotations.rows.category
        counted = checks.counted(annotations)
        choice.refuse_unlabelled(annotations, counted)
        is_chosen = np.isin(category, (*choice.scored, NONE)) if choice.scored else np.ones(len(category), np.bool_)
        annotations = checks.lone_boxes_as_objects(annotations, counted & is_chosen)
        # Boxes that are not scored may all have id -1, and a benchmark's regions may share any id.
        has_id = annotations.rows.identity != NONE
        checked = is_chosen & has_id if self._preset.rules.per_class else has_id
        rows = checks.with_distinct_ids(annotations, checked, choice.scored_as(category))
        truth = self._preset.truth(replace(annotations, rows=rows), choice.scored, source)
        self._truths[key] = replace(choice.applied_to(truth), labelled=annotations.labelled)
        return self._truths[key]

    def _refuse_nothing_to_score(self, all_files: list[Files], choice: ClassChoice) -> None:
        truths = [files.truth for files in all_files if files.truth]
        if any(truth.scored.any() for truth in truths):
            return
        assert self._classes is not None
        place = all_files[0].source.truth
        if not any(truth.rows for truth in truths):
            raise InputError(f"{place}: the truth has no rows, so there is nothing to score.")
        classes = classes_in(np.concatenate([truth.rows.category for truth in truths]))
        listed = self._classes.describe(classes) or "none"
        if not choice.scored or not classes or set(classes) & set(choice.scored):
            raise InputError(
                f"{place}: nothing is left to score: column 7 is 0, which means ignore. Classes found: {listed}."
            )
        scored = self._classes.describe(choice.scored) if self._data.classes else listing(choice.scored)
        chooser = "--class chooses" if self._data.classes else f"The {self._preset.rules.name} rules score"
        raise InputError(
            f"{place}: nothing is left to score. {chooser} class {scored}, but the truth has class {listed}. "
            "Choose with --class."
        )


def _rows(annotations: Annotations, choice: ClassChoice, are_results: bool) -> Rows:
    """Those of the scored classes, by frame. Detections lose their ids."""
    wanted, category = choice.select(annotations)
    rows = annotations.rows
    if are_results:
        wanted &= checks.leave_out(annotations, rows.identity == NONE, "with id -1 (unconfirmed)")
        rows = checks.with_distinct_ids(annotations, wanted, category)
    else:
        rows = replace(rows, identity=np.full(len(rows), NONE, np.int64))
    return replace(rows, category=category)[rows.frame_order(wanted)]
