"""Classes from a table's columns, and their names from the files that CVAT writes beside it."""

import json
import unicodedata
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray
from tracktune.core.errors import InputError, quoted
from tracktune.datasets.readers import columns
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.readers.column_names import Certainty, Name
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.sheet import MISSING, Column

LABELS = "labels.txt"
DATUMARO_META = "dataset_meta.json"


class Classes(NamedTuple):
    """The class of each row, and the classes' names."""

    numbers: AnyArray | None
    """(rows,) with NONE for a row without a class; None if the table has no classes."""
    names: dict[int, str]
    are_numbered: bool = True
    """False where the numbers are not the file's."""


class Candidate(NamedTuple):
    """A column whose name says that it may hold the class."""

    text: str
    """Its name as it is written."""
    name: Name
    column: Column

    @property
    def has_numbers(self) -> bool:
        """Whether it has numbers, and no words."""
        return not self.column.is_word.any() and not np.isnan(self.column.numbers).all()


def of_words(column: Column) -> Classes:
    """Classes that have only names. They are numbered from 1, in the order of the alphabet."""
    texts = [unicodedata.normalize("NFC", text) for text in column.words.texts]  # macOS may spell accents apart
    number_of = {name: number for number, name in enumerate(sorted(set(texts) - MISSING - {"-1"}), start=1)}
    numbers = np.array([number_of.get(text, NONE) for text in texts])[column.words.of_row]
    return Classes(numbers, {number: name for name, number in number_of.items()}, are_numbered=False)


def of_columns(table: columns.Refusing, candidates: list[Candidate], origin: str) -> Classes:
    """The classes of a table with named columns, which may have their numbers, their names or both."""
    numbered = _likeliest([candidate for candidate in candidates if candidate.has_numbers], origin)
    named = _likeliest([candidate for candidate in candidates if candidate.column.is_word.any()], origin)
    if numbered is None:
        # A column that is just called `name` may as well name the video or the object.
        if named is None or named.name == Name("class_name", Certainty.VAGUE):
            return Classes(None, {})
        is_word = named.column.is_word
        if named.name.meaning == "class" and np.count_nonzero(named.column.numbers >= 0) > np.count_nonzero(is_word):
            table.refuse(is_word, f"{quoted(named.text)} is a word here, but a number in most rows.")
        return of_words(named.column)
    values = numbered.column.numbers
    numbers = columns.checked_classes(table, np.where(np.isnan(values), NONE, values))
    if (numbers == NONE).all():
        return Classes(None, {}) if named is None else of_words(named.column)
    return Classes(numbers, {} if named is None else names_of_numbers(table, numbers, named))


def _likeliest(candidates: list[Candidate], origin: str) -> Candidate | None:
    if not candidates:
        return None
    first, *others = sorted(candidates, key=lambda candidate: -candidate.name.certainty)
    for other in others:
        if other.name.certainty == first.name.certainty and other.column.texts() != first.column.texts():
            raise InputError(
                f"{origin}: both {quoted(first.text)} and {quoted(other.text)} may be the class. Rename one."
            )
    return first


def names_of_numbers(table: columns.Refusing, numbers: AnyArray, named: Candidate) -> dict[int, str]:
    """None are taken from a column with a vague name, such as `label`, unless it has one word for each number."""
    words = of_words(named.column)
    assert words.numbers is not None
    has_both = (numbers != NONE) & (words.numbers != NONE)
    distinct, first_rows, position = np.unique(numbers[has_both], return_index=True, return_inverse=True)
    word_of_number = words.numbers[has_both][first_rows]
    differs = np.zeros(len(numbers), np.bool_)
    differs[has_both] = words.numbers[has_both] != word_of_number[position]
    if named.name.certainty == Certainty.VAGUE and (differs.any() or len(set(word_of_number)) < len(distinct)):
        return {}
    table.refuse(differs, f"this class has another {quoted(named.text)} in an earlier row.")
    table.refuse((numbers == NONE) & (words.numbers != NONE), "the class has a name but, unlike others, no number.")
    return {int(number): words.names[word] for number, word in zip(distinct, word_of_number, strict=True)}


def with_labels_beside(annotations: Annotations, file: InputFile) -> Annotations:
    """Name the classes as any labels.txt of CVAT or dataset_meta.json of Datumaro does. The first is class 1."""
    category = annotations.rows.category
    if annotations.class_names or (category == NONE).all():
        return annotations
    labels = file.beside(LABELS) or file.beside(DATUMARO_META) or file.above(DATUMARO_META)
    if labels is None or labels == file:
        return annotations
    names = _names_in_meta(labels) if str(labels).endswith(DATUMARO_META) else names_on_lines(labels)
    if not names:
        return annotations
    unnamed = (category != NONE) & ((category < 1) | (category > len(names)))
    if unnamed.any():
        row = int(unnamed.argmax())
        raise InputError(
            f"{annotations.place(row)}: there is no class {category[row]} in {labels}, which names the classes 1 to "
            f"{len(names)}. Correct that file, or remove it."
        )
    return replace(annotations, class_names=dict(enumerate(names, start=1)))


def names_on_lines(file: InputFile) -> list[str]:
    """The lines of a file that has a class's name on each. Empty lines do not count."""
    return [line.strip() for line in unicodedata.normalize("NFC", file.read_text()).splitlines() if line.strip()]


def _names_in_meta(file: InputFile) -> list[str]:
    try:
        meta = json.loads(file.read_text())
        names = meta.get("labels") or [meta["label_map"][key] for key in sorted(meta["label_map"], key=int)]
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f'{file}: expected JSON with the names of the classes, as in {{"labels": ["person", "car"]}}.')
    return names
