"""Which classes are scored for one detector, and whether they are told apart."""

import logging
from dataclasses import replace

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, IntArray, ints
from tracktune.core.errors import InputError, listing, quoted, suggest
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth
from tracktune.datasets.checks import leave_out
from tracktune.datasets.class_matching import (
    ClassMatcher,
    class_map_entries,
    describe_labels,
    labels_in,
    with_given_names,
)
from tracktune.datasets.class_names import class_number, read_class_names
from tracktune.datasets.data import Data
from tracktune.datasets.format import Format
from tracktune.datasets.mot import Custom
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.truth_classes import TruthClasses, classes_in, translated
from tracktune.datasets.writers import ClassCells

log = logging.getLogger(__name__)

MAX_NAME_LENGTH = 200


class ClassChoice:
    """Applies the class options to the truth and to one detector's files.

    Args:
        data: The options.
        preset: The format.
        truth: The truth's classes; None to track without truth.
        files: The detector's detections or results, of all sequences.

    Attributes:
        files: The same, with the names of `--class-names`.
        scored: The classes to score, in the truth's numbering. With none, every row is.
        is_merged: Whether they are scored as one.
    """

    def __init__(self, data: Data, preset: Format, truth: TruthClasses | None, files: list[Annotations]) -> None:
        self._data = data
        self._preset = preset
        self._numbers_are_fixed = preset.is_benchmark and preset.rules.per_class
        self._is_named_benchmark = preset.is_benchmark and (data.format is not None or preset.has_one_class)
        self._has_truth = truth is not None
        self._truth = truth or TruthClasses([], preset, uses_benchmark_names=True)
        self.files = with_given_names(files, data, self._truth)
        self._labels = [label for file in self.files for label in labels_in(file).values()]
        self.is_merged = data.merge_classes or preset.has_one_class

        self._truth_is_classless = self._has_truth and not self._truth.labelled and not self._numbers_are_fixed
        if self._truth_is_classless:
            self._accept_classless_truth()
        self._class_map = [(old, self._target(new)) for old, new in self._prepared_class_map()]
        chosen = {self._chosen(str(word).strip()) for word in data.classes}
        self.scored = tuple(sorted(chosen)) or self._default_classes()
        self._settle_classless_files()
        self._matches = self._matcher().match() if self.scored else {}

    @property
    def _tells_classes_apart(self) -> bool:
        """Whether rows keep a class. Masks and the like need one even where all are merged."""
        if self._numbers_are_fixed:
            return True
        return not self.is_merged and len(self.scored) > (1 if self._preset.is_benchmark else 0)

    @property
    def rules(self) -> Rules:
        """The format's rules, with or without `per_class`."""
        return replace(self._preset.rules, per_class=self._tells_classes_apart)

    @property
    def names(self) -> dict[int, str]:
        """The names of the classes, as the rows number them."""
        names = dict(self._truth.names)
        if self._numbers_are_fixed and self.is_merged:
            names[self.scored[0]] = "+".join(names[number] for number in self.scored)
        return names

    @property
    def result_classes(self) -> dict[int, ClassCells]:
        """For each class that rows keep, one of the files' classes that these options turn into it."""
        if not self._tells_classes_apart:
            return {}
        given_names = read_class_names(self._data.class_names) if self._data.class_names else {}
        cells: dict[int, ClassCells] = {}
        for label, category in self._matches.items():
            if category is None or (category in cells and not label.is_called(self.names.get(category, str(category)))):
                continue
            is_named_by_option = label.number is not None and given_names.get(label.number) == label.name
            cells[category] = ClassCells(label.number, None if is_named_by_option else label.name)
        return cells

    @property
    def detector_classes(self) -> tuple[int | str, ...]:
        """The detector's own classes whose boxes are used; none if nothing chooses among them.

        Each is a number, or else a name. Names are also used for COCO files, which seldom have the model's numbers.
        """
        data = self._data
        used = [label for label, category in self._matches.items() if category in self.scored]
        has_options = bool(data.classes or data.class_map or data.class_names)
        if not has_options and len(used) == len(self._matches) == 1:
            return ()
        is_coco = any(file.format.startswith("COCO") for file in self.files)
        if is_coco or any(label.number is None for label in used):
            names = {label.name for label in used if label.name}
            if names:
                return tuple(sorted(names))
        return tuple(sorted({label.number for label in used if label.number is not None}))

    def _accept_classless_truth(self) -> None:
        found = describe_labels(self._labels)
        if self._data.class_map or (self._data.classes and not self.is_merged):
            option = "--class-map" if self._data.class_map else "--class"
            raise InputError(
                f"{option} was given, but the truth has no classes; the detections or results have {found}. Leave it "
                "out to score everything, or give --class with --merge-classes to use only some of their classes."
            )
        if len(set(self._labels)) > 1 and not self._data.classes and not self._is_named_benchmark:
            log.warning(
                "The truth has no classes, so %s are scored as one. Choose among them with --class and "
                "--merge-classes.",
                found,
            )
        self.is_merged = True

    @property
    def _classes_come_from_files(self) -> bool:
        """Whether there are no classes but the detector's. A benchmark that is named has its own numbers."""
        if not self._truth_is_classless:
            return not self._has_truth and not self._preset.is_benchmark
        chooses_by_name = bool(self._data.classes) and any(label.name for label in self._labels)
        return chooses_by_name or not self._is_named_benchmark

    def _prepared_class_map(self) -> list[tuple[str, str]]:
        """The entries of `--class-map`. Without classes in the truth, those that it leaves alone take their place."""
        entries = class_map_entries(self._data)
        if self._classes_come_from_files:
            files = [self._without_classes(file, [old for old, _ in entries]) for file in self.files]
            self._truth = TruthClasses(files, Custom(), uses_benchmark_names=False)
        return entries

    @staticmethod
    def _without_classes(file: Annotations, words: list[str]) -> Annotations:
        gone = [number for number, label in labels_in(file).items() if any(map(label.is_called, words))]
        names = {number: name for number, name in file.class_names.items() if number not in gone}
        return replace(file, rows=file.rows[~np.isin(file.rows.category, gone)], class_names=names)

    def _target(self, word: str) -> int:
        if self._classes_come_from_files:
            return self._truth.add(word)
        return self._class_of_truth(word, option="--class-map")

    def _chosen(self, word: str) -> int:
        if not self._classes_come_from_files:
            return self._class_of_truth(word, option="--class")
        number = self._truth.number_of(word)
        if number in self._truth.known:
            return number
        if self._has_truth or len(word) > MAX_NAME_LENGTH:
            found = describe_labels(self._labels)
            raise InputError(f"--class: {quoted(word)} is not a class of the files, which have {found}.")
        return self._truth.add(word)

    def _class_of_truth(self, word: str, option: str) -> int:
        truth = self._truth
        preset = self._preset
        number = truth.number_of(word)
        if self._numbers_are_fixed:
            if number is not None and number in preset.class_numbers.values():
                return number
            hint = suggest(word, preset.class_numbers)
            raise InputError(f"{option}: {quoted(word)} is not a class of the {preset.rules.name} format. {hint}")
        if number is not None:
            # Where a benchmark's classes are merged, a number may be that of a class in either file.
            is_free = not self._has_truth or (self._is_named_benchmark and self.is_merged)
            if is_free or number in truth.known or number in preset.class_numbers.values():
                return number
        way_out = "--class-map FROM=TO says which class of theirs is which of the truth."
        if class_number(word) is None:
            way_out = suggest(word, truth.names.values()) if truth.names else "Use numbers, or add a labels.txt."
        raise InputError(
            f"{option}: {quoted(word)} is not a class of the truth, which has {truth.describe(truth.known)}. "
            f"The detections or results have {describe_labels(self._labels)}. {way_out}"
        )

    def _default_classes(self) -> tuple[int, ...]:
        if self._truth_is_classless and not self._is_named_benchmark:
            return ()
        if self._preset.is_benchmark:
            return self._preset.default_classes
        return tuple(sorted(self._truth.labelled | {new for _, new in self._class_map}))

    def _settle_classless_files(self) -> None:
        """Boxes without a class can be scored only against one class, or against several as one."""
        classless = [file for file in self.files if len(file.rows) and not classes_in(file.rows.category)]
        if not classless or self.is_merged or len(self.scored) < 2:
            return
        origin = classless[0].origin
        scored = self._truth.describe(self.scored)
        if self._numbers_are_fixed or (self._has_truth and not self._data.classes):
            raise InputError(
                f"{origin}: no row has a scored class (found -1, or none), and a box matches only truth of its own "
                f"class: {scored}. Choose the one that it holds with --class, or score all as one with --merge-classes."
            )
        log.warning("%s has no classes, so %s are taken as one, as with --merge-classes.", origin, scored)
        self.is_merged = True

    def _matcher(self) -> ClassMatcher:
        data = self._data
        has_only_class_option = bool(data.classes) and not data.class_map and data.class_names is None
        names_the_numbers = self._is_named_benchmark and has_only_class_option and len(set(self._labels)) > 1
        return ClassMatcher(
            self.files,
            self._truth,
            scored=self.scored,
            class_map=self._class_map,
            trusts_numbers=self._numbers_are_fixed or names_the_numbers,
            pairs_any_class=self._is_named_benchmark,
            has_truth=self._has_truth,
        )

    def select(self, file: Annotations) -> tuple[BoolArray, IntArray]:
        """For one of `files`: (rows,) those of a scored class, and (rows,) the class that each is scored as."""
        category = file.rows.category
        labels = labels_in(file)
        if not self.scored or not labels:
            return np.ones(len(category), np.bool_), self.scored_as(np.full(len(category), NONE, np.int32))
        matches = {number: self._matches[label] for number, label in labels.items()}
        wanted = np.isin(category, [number for number, match in matches.items() if match in self.scored])
        if not self._numbers_are_fixed and (self.is_merged or len(self.scored) == 1):
            wanted |= category == NONE
        if not wanted.all() and not (self._numbers_are_fixed and not file.class_names):
            others = describe_labels([label for number, label in labels.items() if matches[number] not in self.scored])
            leave_out(file, ~wanted, f"with {others}, not of class {self._truth.describe(self.scored)}")
        return wanted, self.scored_as(self.truth_classes_of(file))

    def truth_classes_of(self, file: Annotations) -> IntArray:
        """For one of `files`: (rows,) the truth's class for each row; NONE where there is none."""
        matches = {number: self._matches.get(label) for number, label in labels_in(file).items()}
        return translated(file.rows.category, matches)

    def scored_as(self, category: IntArray) -> IntArray:
        """(rows,) the class in which rows of these classes of the truth are scored; NONE if there is only one."""
        if not self._tells_classes_apart:
            return np.full(len(category), NONE, np.int32)
        if self.is_merged or len(self.scored) == 1:
            return ints(np.where(np.isin(category, (*self.scored, NONE)), self.scored[0], category))
        return category

    def refuse_unlabelled(self, truth: Annotations, wanted: BoolArray) -> None:
        """Refuse truth without a class where several are told apart."""
        unlabelled = wanted & (truth.rows.category == NONE)
        if self._tells_classes_apart and not self.is_merged and len(self.scored) > 1 and unlabelled.any():
            raise InputError(
                f"{truth.place(int(unlabelled.argmax()))}: this box has no class, while others have "
                f"{self._truth.describe(self.scored)}. Label it, or score all as one with --merge-classes."
            )

    def applied_to(self, truth: Truth) -> Truth:
        """The truth that a format made for the scored classes, with them merged or told apart."""
        crowds = truth.crowds
        if crowds and self.scored:
            crowds = crowds[np.isin(crowds.category, (*self.scored, NONE))]
        if not self._tells_classes_apart:
            return replace(truth, classes=(), crowds=crowds)
        if not self.is_merged and len(self.scored) > 1:
            return replace(truth, classes=self.scored, crowds=crowds)
        return replace(
            truth,
            rows=self._relabelled(truth.rows),
            classes=self.scored[:1],
            crowds=self._relabelled(crowds) if crowds else None,
        )

    def _relabelled(self, rows: Rows) -> Rows:
        return replace(rows, category=self.scored_as(rows.category))

    def warn_of_unmatched_classes(self) -> None:
        """Say so if both sides have classes left over, as when a detector's `car` is the truth's `vehicle`."""
        missed = self._truth.labelled.intersection(self.scored) - set(self._matches.values())
        unused = [label for label, category in self._matches.items() if category is None]
        if missed and unused and not self.is_merged:
            log.warning(
                "No box is of the truth's class %s, so all of it is missed. If it is among %s, say so with "
                "--class-map FROM=TO. To leave it out, choose the others with --class.",
                self._truth.describe(missed),
                describe_labels(unused),
            )

    def warn_of_unscored_truth(self) -> None:
        """Say so if a benchmark's own choice of classes passes over boxes that the truth does not mark as ignored."""
        others = self._truth.labelled - set(self.scored)
        if others and self.scored and not (self._data.classes or self._numbers_are_fixed or self._truth_is_classless):
            log.warning(
                "The %s rules score only class %s, not class %s. Choose with --class, or give --format custom.",
                self._preset.rules.name,
                listing(self.scored),
                self._truth.describe(others),
            )
