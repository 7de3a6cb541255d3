"""Splits text that may come from a spreadsheet or an editor into lines and cells."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from tracktune.core.files import read_text

SEPARATORS = (",", ";", "\t", "|", " ")
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf|infinity)", re.IGNORECASE)
BYTE_ORDER_MARK = "\ufeff"
FILLERS = ',;|" \t\x1a' + BYTE_ORDER_MARK
"""A line of only these is empty. \\x1a ends a file under DOS."""


def filled_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are neither empty nor comments, each after its number, counted from 1."""
    text = read_text(path).replace("\N{MINUS SIGN}", "-")
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip(FILLERS) and not line.lstrip().startswith("#"):
            yield number, line.lstrip(BYTE_ORDER_MARK)


def looks_like_data(line: str, required: int) -> bool:
    """Whether most of the first `required` words are numbers.

    Titles and headers are mostly words. A row with a typing error is still mostly numbers.
    """
    words = re.findall(r'[^,;|"\s]+', line)[: max(required, 1)]
    return _count_numbers(words) > len(words) / 2


def separator_of_data(line: str, required: int) -> str:
    """The separator that makes numbers of the most of the first `required` cells."""
    return max(SEPARATORS, key=lambda separator: _count_numbers(split_cells(line, separator)[:required]))


def separator_of_heading(line: str) -> str:
    """The separator that gives the most cells."""
    return max(SEPARATORS, key=lambda separator: len(split_cells(line, separator)))


def split_cells(line: str, separator: str) -> list[str]:
    """The cells without their quotes and spaces, and without the empty ones at the end."""
    if separator == " ":
        return line.split()
    if '"' in line and len(line) <= csv.field_size_limit():  # a longer line keeps its quotes, and is refused for them
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _count_numbers(words: list[str]) -> int:
    return len([word for word in words if NUMBER.fullmatch(word)])
