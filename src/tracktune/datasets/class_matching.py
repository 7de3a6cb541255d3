"""Decides which class of the truth each class of a detector's files is. Where that is in doubt, it refuses."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from tracktune.core.errors import InputError, listing, quoted
from tracktune.datasets.class_names import COCO_80, COCO_91, class_number, name_key, read_class_names
from tracktune.datasets.data import Data
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.truth_classes import TruthClasses, classes_in


class Label(NamedTuple):
    """A class as a file of detections or results gives it: by number, by name or by both."""

    number: int | None
    name: str | None

    def __str__(self) -> str:
        if self.number is None or self.name is None:
            return self.name or str(self.number)
        return f"{self.number} ({self.name})"

    def is_called(self, word: str) -> bool:
        """Whether a user means this class by a name or a number."""
        if self.name is not None and name_key(self.name) == name_key(word):
            return True
        return self.number is not None and self.number == class_number(word)


def labels_in(annotations: Annotations) -> dict[int, Label]:
    """The classes that have rows, by the number that the rows have."""
    return {
        number: Label(number if annotations.has_class_numbers else None, annotations.class_names.get(number))
        for number in classes_in(annotations.rows.category)
    }


def class_map_entries(data: Data) -> list[tuple[str, str]]:
    """FROM and TO of each entry of `Data.class_map`."""
    entries = []
    for entry in data.class_map:
        old, _, new = (word.strip() for word in entry.partition("="))
        if not old or not new:
            raise InputError(f"--class-map is {quoted(entry)}. Write FROM=TO, such as truck=car or 0=1.")
        entries.append((old, new))
    return entries


def with_given_names(files: list[Annotations], data: Data, truth: TruthClasses) -> list[Annotations]:
    """One detector's files, with the names of `--class-names` in those that have none of their own."""
    if data.class_names is None:
        return files
    names: Mapping[int, str] = read_class_names(data.class_names)
    unnamed = [file for file in files if not file.class_names]
    numbers = {number for file in unnamed for number in classes_in(file.rows.category)}
    if not numbers:
        return files
    counts_from_one = 0 not in numbers and all(file.format.startswith("COCO") for file in unnamed)
    if data.class_names == "coco":
        names = COCO_91 if counts_from_one or max(numbers) not in COCO_80 else _coco_names(numbers, unnamed[0], truth)
    elif counts_from_one and 0 in names and data.class_names != "coco80":
        names = {number + 1: name for number, name in names.items()}  # as Ultralytics writes COCO results
    for file in unnamed:
        nameless = [number for number in classes_in(file.rows.category) if number not in names]
        if nameless:
            raise InputError(
                f"{file.origin} has class {listing(nameless)}, but --class-names names the classes {min(names)} to "
                f"{max(names)}. Give the detector's own list; a data.yaml can number it in any way."
            )
    return [file if file.class_names else replace(file, class_names=names) for file in files]


def _coco_names(numbers: set[int], file: Annotations, truth: TruthClasses) -> Mapping[int, str]:
    """YOLO's numbering, unless COCO's own would fit the truth better."""

    def fitting(names: Mapping[int, str]) -> int:
        return len([number for number in numbers if truth.number_named(names.get(number, "")) in truth.labelled])

    if 0 not in numbers and not counts_classes_from_zero(file) and fitting(COCO_91) > fitting(COCO_80):
        raise InputError(
            f"{file.origin} has class {listing(sorted(numbers))}, and COCO's classes are numbered in two ways. "
            "Give --class-names coco80 if a person is 0, or coco91 if a person is 1."
        )
    return COCO_80


def counts_classes_from_zero(file: Annotations) -> bool:
    """Whether its format does."""
    return "YOLO" in file.format


class ClassMatcher:
    """Matches the classes of one detector's files to the truth's: by `--class-map`, else by name, else by number.

    Args:
        files: The detector's detections or results.
        truth: The truth's classes.
        scored: Those that are to be scored.
        class_map: Each FROM as it was written, with the truth's class that it goes to.
        trusts_numbers: Whether the files are known to use the truth's numbers.
        pairs_any_class: Whether a detector of one class detects the one scored class, whatever it calls it.
        has_truth: If not, `truth` was made from the files and the options.
    """

    def __init__(
        self,
        files: list[Annotations],
        truth: TruthClasses,
        *,
        scored: tuple[int, ...],
        class_map: list[tuple[str, int]],
        trusts_numbers: bool,
        pairs_any_class: bool,
        has_truth: bool,
    ) -> None:
        self._files = [file for file in files if classes_in(file.rows.category)]
        self._labels = list(dict.fromkeys(label for file in self._files for label in labels_in(file).values()))
        self._truth = truth
        self._scored = scored
        self._class_map = class_map
        self._trusts_numbers = trusts_numbers
        self._pairs_any_class = pairs_any_class
        self._has_truth = has_truth

    def match(self) -> dict[Label, int | None]:
        """The truth's class for each of the files' classes; None for those that the truth does not have."""
        if not self._labels:
            return {}
        if self._is_detector_of_the_one_class():
            return dict.fromkeys(self._labels, self._scored[0])
        self._refuse_unknown_words()
        matches = {label: self._match(label) for label in self._labels}
        expected = self._truth.known if self._trusts_numbers else self._truth.labelled
        if expected.union(self._scored).isdisjoint(matches.values()):
            raise self._doubt("None of them matches")
        return matches

    def _is_detector_of_the_one_class(self) -> bool:
        """A model that was trained on one class calls it 0."""
        if len(self._labels) > 1 or len(self._scored) > 1 or self._class_map or self._trusts_numbers:
            return False
        (label,) = self._labels
        if self._goes_by_name(label):
            return False
        if self._pairs_any_class:
            return label.number not in self._truth.labelled
        return label.number in (0, None) and len(self._truth.labelled | set(self._scored)) == 1

    def _goes_by_name(self, label: Label) -> bool:
        return label.name is not None and bool(self._truth.names)

    def _refuse_unknown_words(self) -> None:
        """A FROM need not have rows, but a name needs files that have names."""
        if all(label.name is None for label in self._labels):
            for old, _ in self._class_map:
                if class_number(old) is None:
                    raise InputError(
                        f"--class-map names the class {quoted(old)}, but {self._files[0].origin} has only numbers: "
                        f"{listing(self._labels, limit=30)}. Use those, or name them with --class-names."
                    )

    def _match(self, label: Label) -> int | None:
        targets = {new for old, new in self._class_map if label.is_called(old)}
        if len(targets) > 1:
            raise InputError(f"--class-map sends class {label} to {self._truth.describe(targets)}. Keep one entry.")
        if targets:
            return targets.pop()
        if label.name is not None and self._goes_by_name(label):
            return self._truth.number_named(label.name)
        if label.number is not None and not self._may_be_numbered_otherwise():
            return label.number
        if not self._class_map:
            raise self._doubt("They may not be numbered alike")
        is_unclaimed = label.number in self._scored and all(label.number != new for _, new in self._class_map)
        if is_unclaimed and self._has_truth and self._truth.numbers_are_shared:
            raise self._doubt(f"--class-map leaves open whether class {label} is the same in both")
        return None

    def _may_be_numbered_otherwise(self) -> bool:
        truth = self._truth
        known = truth.known | set(self._scored)
        if not truth.numbers_are_shared:
            return True
        if 0 not in known and any(map(counts_classes_from_zero, self._files)):
            return True
        if self._trusts_numbers:
            return False
        numbers = {label.number for label in self._labels}
        foreign = numbers - known
        if 0 in foreign:
            return True
        foreign -= {label.number for label in self._labels if any(label.is_called(old) for old, _ in self._class_map)}
        undetected = truth.labelled.intersection(self._scored) - numbers - {new for _, new in self._class_map}
        # A list of names is complete. Without one, the detector may just know more classes than were labelled.
        return bool(foreign) and bool(undetected or truth.has_own_names)

    def _doubt(self, cause: str) -> InputError:
        truth = self._truth
        theirs = truth.describe(truth.labelled or self._scored)
        other_side = f"the truth has {theirs}" if self._has_truth else f"the classes to track are {theirs}"
        way_out = "Say which is which with --class-map FROM=TO"
        if truth.names and any(label.name is None for label in self._labels):
            way_out += ", or name the numbers with --class-names"
        return InputError(
            f"{self._files[0].origin} has {describe_labels(self._labels)}, and {other_side}. {cause}. {way_out}."
        )


def describe_labels(labels: list[Label]) -> str:
    """For a message: "classes 0 (person), 2 (car)"."""
    if not labels:
        return "no classes"
    ordered = sorted(set(labels), key=lambda label: (label.number or 0, label.name or ""))
    return f"{'classes' if len(ordered) > 1 else 'class'} {listing(ordered, limit=30)}"
