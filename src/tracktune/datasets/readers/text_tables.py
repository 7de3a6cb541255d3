"""Text with a row for each box: by its header, by --columns, or else as MOT."""

from dataclasses import replace

import numpy as np

from tracktune.core.errors import InputError
from tracktune.datasets.readers import cells, columns, mot_text, named_columns
from tracktune.datasets.readers.annotations import Annotations, Request
from tracktune.datasets.readers.column_names import Naming, given_naming, understand
from tracktune.datasets.readers.header import FEWEST_NUMBERS, Header, find_header
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.named_columns import NamedTable
from tracktune.datasets.readers.sheet import Sheet


def read(file: InputFile, request: Request) -> Annotations:
    """Read a table of any spelling."""
    header = _header_of(file)
    if header is None and not request.columns:
        return mot_text.read(file, request)
    table = _named_table(file, header, request.columns)
    if table is None:
        return named_columns.nothing(file)
    if _leaves_the_rest_to_mot(table):
        annotations = mot_text.read(file, request)
        rows = replace(annotations.rows, box=named_columns.left_top_size(table, request))
        annotations = replace(annotations, rows=rows, states_boxes=table.naming.states_boxes)
    else:
        annotations = named_columns.read_table(table, request)
    return replace(annotations, states_boxes=True) if request.columns else annotations


def sequences(file: InputFile, given: tuple[str, ...] = ()) -> list[str]:
    """The videos that a column names; none if there is no such column. `given` is what --columns says."""
    header = _header_of(file)
    names = [*(header.names if header else ()), *given]
    if not any(name.meaning == "video" for name in map(understand, names) if name):
        return []
    table = _named_table(file, header, given)
    return named_columns.sequences_in_table(table) if table else []


def _header_of(file: InputFile) -> Header | None:
    return find_header(cells.split_lines(file.head().decode(errors="replace")))


def _named_table(file: InputFile, header: Header | None, given: tuple[str, ...]) -> NamedTable | None:
    """None if there are no rows."""
    sheet = _sheet(file, header)
    if header is None:
        naming = given_naming(given)
    else:
        naming = named_columns.choose_naming(header.names, sheet.columns, given, f"{file}, line {header.line + 1}")
    if not len(sheet):
        return None
    if header is None:
        _check_given_names(sheet, naming)
    else:
        _check_header_fits(sheet, naming, header)
    numeric = [*naming.box_indices, *(naming.index[key] for key in ("frame", "id", "score") if key in naming.index)]
    sheet.refuse_thousands([index for index in numeric if index < len(sheet.columns)])
    return NamedTable(file=file, naming=naming, columns=sheet.columns, place=sheet.place)


def _sheet(file: InputFile, header: Header | None) -> Sheet:
    """The rows: all from the first line after the header that has numbers. Before it may be titles or units."""
    lines = cells.split_lines(file.read_text())
    indices = cells.filled(lines)
    after_header = 0 if header is None else header.line + 1
    fewest_numbers = FEWEST_NUMBERS if header is None else 1
    for start, index in enumerate(indices):
        opens_a_quote = lines[index].count('"') % 2 == 1
        if index >= after_header and (_has_numbers(lines[index], fewest_numbers) or (header and opens_a_quote)):
            indices = indices[start:]
            break
    else:
        if indices and indices[-1] >= after_header:
            raise InputError(f"{file}, line {indices[-1] + 1}: expected numbers, not {lines[indices[-1]][:60]!r}.")
        return Sheet.of_lines(lines, [], ",", origin=file)
    first_row = lines[indices[0]]
    separator = cells.separator_of_data(first_row)
    if header and len(cells.split_cells(first_row, header.separator)) >= FEWEST_NUMBERS and header.separator != " ":
        separator = header.separator
    first_cells = cells.split_cells(first_row, separator)
    if header is None and first_cells == cells.numbered_names(len(first_cells)):
        del indices[0]
    return Sheet.of_lines(lines, indices, separator, origin=file)


def _has_numbers(line: str, fewest: int) -> bool:
    return cells.looks_like_data(line, FEWEST_NUMBERS) or cells.count_numbers(cells.words_of(line)) >= fewest


def _check_given_names(sheet: Sheet, naming: Naming) -> None:
    """A row may stop short, but not before the frame and the box."""
    needed = max(*naming.box_indices, naming.index["frame"]) + 1
    short = sheet.widths < needed
    if short.any():
        row = int(short.argmax())
        raise InputError(
            f"{sheet.place(row)}: found {sheet.widths[row]} columns, but --columns names {len(naming.names)}."
        )


def _check_header_fits(sheet: Sheet, naming: Naming, header: Header) -> None:
    """Refuse rows that are longer than the header, since their cells may not stand under their names."""
    names = max(len(header.names), len(naming.names))
    too_long = sheet.widths > names
    if too_long.any() and (not naming.is_in_mot_order or _starts_with_row_numbers(sheet, names)):
        row = int(too_long.argmax())
        raise InputError(
            f"{sheet.place(row)}: found {sheet.widths[row]} columns, but the header names {names}. "
            "Name every column, and put quotes around a cell that holds the separator."
        )


def _starts_with_row_numbers(sheet: Sheet, names: int) -> bool:
    """R, and pandas' `to_string`, write row numbers with no name above them."""
    if len(sheet.columns) != names + 1:
        return False
    first, second = (column.numbers for column in sheet.columns[:2])
    return bool((np.diff(first) == 1).all() and (second != second[0]).any())


def _leaves_the_rest_to_mot(table: NamedTable) -> bool:
    """Whether the names are in MOT's order and stop before the flag or the class, which the rows have."""
    naming = table.naming
    if not naming.is_in_mot_order or len(table.columns) <= len(naming.names):
        return False
    rest = naming.names[columns.SCORE_COLUMN :]
    return not rest or (
        len(rest) == 1 and columns.SCORE_COLUMN in (naming.index.get("score"), naming.index.get("flag"))
    )
