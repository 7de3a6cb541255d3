"""One numbering for the classes of all sequences' truth, whose files may each number them in their own way."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from tracktune.core.arrays import NONE, IntArray, ints
from tracktune.core.errors import InputError, listing
from tracktune.core.rows import Rows
from tracktune.datasets.checks import counted
from tracktune.datasets.class_names import class_number, name_key
from tracktune.datasets.format import Format
from tracktune.datasets.readers.annotations import Annotations

SYNONYMS = {"person": "pedestrian"}
"""What detectors call a class, and what the benchmarks do."""


class TruthClasses:
    """The classes of a data set.

    Attributes:
        names: By number, for the classes that have one.
        labelled: The classes that have a box which is not marked as ignored.
        has_own_names: Whether the files name any class.
        numbers_are_shared: Whether the files themselves have these numbers, so that other files may use them too.
    """

    def __init__(self, truths: list[Annotations], preset: Format, uses_benchmark_names: bool) -> None:
        self._preset = preset
        numbered = [truth for truth in truths if truth.has_class_numbers]
        self._keeps_numbers = preset.is_benchmark or _agree(truth.class_names for truth in numbered)
        by_name = [truth for truth in truths if not self._keeps_numbers_of(truth) and truth.class_names]
        self.has_own_names = any(truth.class_names for truth in truths)
        self.numbers_are_shared = preset.is_benchmark or not by_name

        self.names: dict[int, str] = {}
        if uses_benchmark_names or by_name:
            for name, number in {**preset.class_numbers, **preset.unscored_classes}.items():
                self.names.setdefault(number, name)
        highest = 0
        for truth in numbered if self._keeps_numbers else ():
            self.names.update(truth.class_names)
            highest = max(highest, int(truth.rows.category.max(initial=0)))
        for truth in by_name:
            for name in truth.class_names.values():
                if self.number_named(name) is None:
                    self.names[max([highest, *self.names]) + 1] = name

        self.labelled: set[int] = set()
        for truth in truths:
            self.labelled.update(classes_in(self.renumbered(truth).rows.category[counted(truth)]))

    @property
    def known(self) -> set[int]:
        """The classes that have a box or a name."""
        return self.labelled | set(self.names)

    def number_named(self, name: str) -> int | None:
        """The class that has this name."""
        numbers = {name_key(known): number for number, known in reversed(self.names.items())}
        key = name_key(name)
        if key not in numbers and self._preset.is_benchmark and self.names:
            numbers |= self._preset.unscored_classes
            key = key if key in numbers else SYNONYMS.get(key, key)
        return numbers.get(key)

    def number_of(self, word: str) -> int | None:
        """The class that a user means by a name or a number. It need not have a box."""
        for number in (self._preset.class_numbers.get(name_key(word)), self.number_named(word)):
            if number is not None:
                return number
        return class_number(word) if self.numbers_are_shared else None

    def add(self, word: str) -> int:
        """The class of this name or number, which is made if need be. For data without truth."""
        number = self.number_of(word)
        if number is None:
            number = max(self.known, default=0) + 1
            self.names[number] = word
        self.labelled.add(number)
        return number

    def describe(self, numbers: Iterable[int]) -> str:
        """For a message: "1 (person), 2 (car)"."""
        if not self.numbers_are_shared:
            return listing((self.names.get(number, number) for number in sorted(numbers)), limit=30)
        return describe_classes(numbers, self.names)

    def renumbered(self, truth: Annotations) -> Annotations:
        """One of the truths, with the data set's class numbers."""
        if self._keeps_numbers_of(truth):
            return truth
        numbers = {number: self.number_named(name) for number, name in truth.class_names.items()}

        def with_new_numbers(rows: Rows) -> Rows:
            for number in classes_in(rows.category):
                if number not in numbers:
                    raise InputError(
                        f"{truth.origin}: class {number} has no name, and the truth's files do not share one "
                        "numbering, so only names can say which class is which. Add a labels.txt beside it."
                    )
            return replace(rows, category=translated(rows.category, numbers))

        regions = with_new_numbers(truth.regions) if truth.regions else None
        return replace(truth, rows=with_new_numbers(truth.rows), regions=regions, class_names=self.names)

    def _keeps_numbers_of(self, truth: Annotations) -> bool:
        return self._keeps_numbers and truth.has_class_numbers


def _agree(name_lists: Iterable[Mapping[int, str]]) -> bool:
    """Whether no number has two names, and no name two numbers."""
    pairs = {(number, name_key(name)) for names in name_lists for number, name in names.items()}
    return len(pairs) == len({number for number, _ in pairs}) == len({name for _, name in pairs})


def classes_in(category: IntArray) -> list[int]:
    """The distinct classes among these, (rows,), rising and without NONE."""
    if not len(category):
        return []
    is_uniform = category.min() == category.max()  # far quicker than sorting
    distinct = category[:1] if is_uniform else np.unique(category)
    return [number for number in distinct.tolist() if number != NONE]


def translated(category: IntArray, numbers: Mapping[int, int | None]) -> IntArray:
    """(rows,) the new number of each row's class; NONE where it has none."""
    distinct, of_row = np.unique(category, return_inverse=True)
    new_numbers = [numbers.get(number) for number in distinct.tolist()]
    return ints(np.array([NONE if number is None else number for number in new_numbers])[of_row])


def describe_classes(numbers: Iterable[int], names: Mapping[int, str]) -> str:
    """For a message: "1 (person), 2"."""
    words = [f"{number} ({names[number]})" if number in names else str(number) for number in sorted(numbers)]
    return listing(words, limit=30)
