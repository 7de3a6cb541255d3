"""Tables whose columns have names: text with a header or with --columns, and lists of JSON records."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, BoolArray, FloatArray, ranks
from tracktune.core.errors import InputError, listing, quoted
from tracktune.core.rows import Rows
from tracktune.datasets.readers import class_columns, columns
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.choosing import choose_sequence
from tracktune.datasets.readers.column_names import EXAMPLE, Naming, given_naming, name_columns, understand
from tracktune.datasets.readers.documents import sequence_name
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.records import columns_of_records
from tracktune.datasets.readers.sheet import Column

log = logging.getLogger(__name__)

HINT = f"Rename the columns, or name them all in their order, as in {EXAMPLE}, with - for one to skip."


@dataclass(frozen=True, kw_only=True)
class NamedTable:
    """The columns of a file, with what each means."""

    file: InputFile
    naming: Naming
    columns: Sequence[Column]
    place: Callable[[int], str]
    """The line or record of a row."""

    def refuse(self, wrong: BoolArray | np.bool_, cause: str) -> None:
        """Raise an InputError at the first row that is `wrong`, (rows,), if there is one."""
        if wrong.any():
            raise InputError(f"{self.place(int(wrong.argmax()))}: {cause}")

    def column(self, meaning: str) -> Column | None:
        """The column of this meaning, if the table has one."""
        index = self.naming.index.get(meaning)
        return None if index is None or index >= len(self.columns) else self.columns[index]

    def name(self, meaning: str) -> str:
        """What the file calls a column, for a message."""
        return quoted(self.naming.names[self.naming.index[meaning]])

    def numbers(self, meaning: str, may_be_missing: bool = False) -> FloatArray:
        """(rows,) a column that must hold numbers; NaN where one may be missing, and is."""
        column = self.column(meaning)
        if column is None:
            raise InputError(
                f"{self.place(0)}: the rows have {len(self.columns)} columns, and no {self.name(meaning)}."
            )
        wrong = column.is_word | np.isinf(column.numbers) if may_be_missing else ~np.isfinite(column.numbers)
        if wrong.any():
            text = column.text(int(wrong.argmax()))[:40]
            self.refuse(wrong, f"{self.name(meaning)} is {repr(text) if text else 'empty'}, not a finite number.")
        return column.numbers


def read_records(file: InputFile, records: list[dict[str, Any]], request: Request) -> Annotations:
    """Read a JSON list of objects, one for each box, as supervision's JSONSink writes it."""
    if not records:
        return nothing(file)
    return read_table(_table_of_records(file, records, request.columns), request)


def sequences_in_records(file: InputFile, records: list[dict[str, Any]]) -> list[str]:
    """The videos that such a list names; none if it has no key for them."""
    if not records or not has_video_key(records[0]):
        return []
    return sequences_in_table(_table_of_records(file, records, given=()))


def has_video_key(keys: Iterable[str]) -> bool:
    """Whether one of a record's keys names its video."""
    return any(name.meaning == "video" for name in map(understand, keys) if name)


def _table_of_records(file: InputFile, records: list[dict[str, Any]], given: tuple[str, ...]) -> NamedTable:
    by_key = columns_of_records(records)
    values = list(by_key.values())
    naming = choose_naming(list(by_key), values, given, place=str(file))
    return NamedTable(file=file, naming=naming, columns=values, place=lambda row: f"{file}, record {row + 1}")


def nothing(file: InputFile) -> Annotations:
    """What a table without rows says."""
    return Annotations(origin=str(file), format="table", rows=Rows.empty(), place=lambda row: str(file))


def choose_naming(names: list[str], values: Sequence[Column], given: tuple[str, ...], place: str) -> Naming:
    """What a header says. `given`, from --columns, may be meant for other files, so it settles only what is open."""

    def are_equal(first: int, other: int) -> bool:
        return other >= len(values) or values[first].texts() == values[other].texts()

    try:
        naming = name_columns(names, place, HINT, are_equal)
    except InputError:
        if given:
            return given_naming(given)
        raise
    if not given:
        return naming
    stated = given_naming(given)
    fits = stated.box_indices == naming.box_indices and stated.index["frame"] == naming.index["frame"]
    if not fits or (naming.states_boxes and stated.in_fractions == naming.in_fractions):
        return naming
    index = naming.index | dict(zip(stated.box_form, stated.box_indices, strict=True))
    box_form = naming.box_form if naming.states_boxes else stated.box_form
    return replace(naming, index=index, box_form=box_form, in_fractions=stated.in_fractions or naming.in_fractions)


def sequences_in_table(table: NamedTable) -> list[str]:
    """The videos that a column names, in the order of their first rows."""
    column = table.column("video")
    titles: dict[str, str] = {}
    for title in filter(None, column.words.texts if column else ()):
        first = titles.setdefault(sequence_name(title), title)
        if first != title:
            raise InputError(f"{table.file}: the videos {quoted(first)} and {quoted(title)} have one name. Rename one.")
    return list(titles)


def read_table(table: NamedTable, request: Request) -> Annotations:
    """The rows of the sequence that is asked for."""
    table = _of_sequence(table, request)
    classes = _classes(table)
    scores = _scores(table, request.purpose)
    flags = _optional_numbers(table, "flag") if request.purpose == Purpose.TRUTH else None
    rows = Rows.of(
        frame=columns.checked_frames(table, table.numbers("frame")),
        box=left_top_size(table, request),
        score=scores if flags is None else flags,  # as in a file without a header, so that both have one fingerprint
        category=classes.numbers,
        identity=None if request.purpose == Purpose.DETECTIONS else _identities(table, request.purpose),
    )
    annotations = Annotations(
        origin=str(table.file),
        format="table with named columns",
        rows=rows,
        place=table.place,
        states_boxes=table.naming.states_boxes,
        has_scores=scores is not None,
        class_names=classes.names,
        has_class_numbers=classes.are_numbered,
    )
    _warn_of_unread_columns(table, request.purpose, lacks_class=classes.numbers is None)
    if request.purpose != Purpose.TRUTH:
        return annotations
    annotations = class_columns.with_labels_beside(annotations, table.file)
    crowds = _is_set(table, "crowd")
    ignored = _ignored(table, rows, has_flags=flags is not None) | crowds
    return replace(annotations, ignored=ignored, regions=rows[crowds] if crowds.any() else None)


def _of_sequence(table: NamedTable, request: Request) -> NamedTable:
    column = table.column("video")
    names = sequences_in_table(table)
    if column is None or not names:
        return table
    texts, index = column.words
    table.refuse(np.array([not text for text in texts])[index], f"{table.name('video')} is empty.")
    if len(names) == 1:
        return table
    name = choose_sequence(names, request.sequence, f"{table.file} (column {table.name('video')})")
    chosen = np.flatnonzero(np.array([sequence_name(text) == name for text in texts])[index])
    return replace(
        table,
        columns=[column.of_rows(chosen) for column in table.columns],
        place=lambda row: table.place(int(chosen[row])),
    )


def left_top_size(table: NamedTable, request: Request) -> FloatArray:
    """(rows, 4) the boxes as left, top, width and height in pixels."""
    naming = table.naming
    box = np.stack([table.numbers(meaning) for meaning in naming.box_form], axis=1)
    columns.check_coordinates(table, box)
    if "right" in naming.box_form:
        box[:, 2:] -= box[:, :2]
    if "cx" in naming.box_form:
        box[:, :2] -= box[:, 2:] / 2
    if naming.in_fractions:
        if request.size is None:
            raise InputError(f"{table.file}: boxes that are fractions need the image size; --size gives it.")
        return columns.in_pixels(table, box, request.size)
    return box


def _classes(table: NamedTable) -> class_columns.Classes:
    """Whether a column such as `class` or `label` has numbers or names shows only in its cells."""
    candidates = []
    for position, column in enumerate(table.columns[: len(table.naming.names)]):
        text = table.naming.names[position]
        name = understand(text)
        if name and name.meaning in ("class", "class_name"):
            candidates.append(class_columns.Candidate(text, name, column))
    return class_columns.of_columns(table, candidates, origin=str(table.file))


def _optional_numbers(table: NamedTable, meaning: str) -> FloatArray | None:
    """(rows,) with 1 for a missing value; None if all are missing."""
    column = table.column(meaning)
    if column is None:
        return None
    values = _truth_values(table, meaning) if meaning == "flag" else table.numbers(meaning, may_be_missing=True)
    return None if np.isnan(values).all() else np.where(np.isnan(values), 1.0, values)


def _scores(table: NamedTable, purpose: Purpose) -> FloatArray | None:
    scores = _optional_numbers(table, "score")
    if scores is not None and purpose == Purpose.DETECTIONS:
        return table.numbers("score")  # where some detections have a score, all need one
    return scores


def _identities(table: NamedTable, purpose: Purpose) -> AnyArray:
    column = table.column("id")
    if column is None or (np.isnan(column.numbers) & ~column.is_word).all():
        raise InputError(
            f"{table.file}: no column has the tracks' ids, so this looks like detections, not {purpose}. "
            "The column may be called id, track_id or tracker_id."
        )
    is_missing = np.isnan(column.numbers) & ~column.is_word
    if np.count_nonzero(column.is_word) > np.count_nonzero(
        column.numbers >= 0
    ):  # ids such as car_7; else a typing error
        texts, index = column.words
        return np.where(is_missing | (column.numbers == NONE), NONE, ranks(np.array(texts, object))[index] + 1)
    values = np.where(is_missing, NONE, table.numbers("id", may_be_missing=True))
    return columns.checked_identities(table, values, column.texts)


def _truth_values(table: NamedTable, meaning: str) -> FloatArray:
    """(rows,) a column of numbers, or of true and false."""
    column = table.column(meaning)
    if column is None or not column.is_word.any():
        return table.numbers(meaning, may_be_missing=True)
    texts, index = column.words
    spelt = np.array([{"true": 1.0, "false": 0.0}.get(text.lower(), np.nan) for text in texts])[index]
    table.refuse(column.is_word & np.isnan(spelt), f"{table.name(meaning)} is neither a number, nor true or false.")
    return np.where(column.is_word, spelt, column.numbers)


def _is_set(table: NamedTable, meaning: str) -> BoolArray:
    if table.column(meaning) is None:
        return np.zeros(len(table.numbers("frame")), np.bool_)
    return _truth_values(table, meaning) > 0


def _ignored(table: NamedTable, rows: Rows, has_flags: bool) -> BoolArray:
    """MOT calls its flag conf, so a score of 0 means "ignore" where the scores can be flags."""
    naming = table.naming
    in_flag_place = {meaning for meaning, index in naming.index.items() if index == columns.SCORE_COLUMN}
    if not naming.is_in_mot_order:
        in_flag_place.clear()
    zeros: BoolArray = rows.score == 0
    if not has_flags and "score" not in in_flag_place and not np.isin(rows.score, (NONE, 0, 1)).all():
        table.refuse(
            zeros,
            f"{table.name('score')} is 0, which may be a confidence or MOT's mark for a box to ignore. "
            "Call the column flag if it is the mark; else remove it.",
        )
    marked = _is_set(table, "ignore")
    if "ignore" in in_flag_place and not naming.is_vague("ignore"):
        if marked.all():
            return zeros
        table.refuse(
            marked,
            f"{table.name('ignore')} stands in the place of MOT's flag, where 1 means the opposite. "
            "Call the column flag if 0 marks the boxes to ignore; if 1 does, move it to another place.",
        )
    return zeros | marked


def _warn_of_unread_columns(table: NamedTable, purpose: Purpose, lacks_class: bool) -> None:
    """Say so where the score or the class may stand under a name that is not understood."""
    naming = table.naming
    unknown = [position for position, name in enumerate(naming.names) if name and not understand(name)]
    lacks_score = not naming.index.keys() & {"score", "flag"}
    suspects = set(unknown) if lacks_score and purpose == Purpose.DETECTIONS else set()
    if naming.is_in_mot_order and lacks_score:
        suspects.add(columns.SCORE_COLUMN)
    if naming.is_in_mot_order and lacks_class:
        suspects.add(columns.CLASS_COLUMN)
    unread = [quoted(naming.names[position]) for position in unknown if position in suspects]
    if lacks_class and "class_name" in naming.index and naming.is_vague("class_name"):
        unread.append(table.name("class_name"))
    if unread:
        log.warning(
            "%s: did not read the column %s. If it is the score, class or flag, call it that.",
            table.file,
            listing(unread),
        )
