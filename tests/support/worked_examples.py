"""The tables of docs/kernels.md. Their values are worked by hand, and the tests hold the kernels to them."""

import re

import numpy as np

from tests.support.scenes import REPOSITORY
from tracktune.core.arrays import floats, ints
from tracktune.core.overlaps import Graph


def table(first_heading):
    """The one table that has this first heading, as a dictionary for each row."""
    page = (REPOSITORY / "docs/kernels.md").read_text(encoding="utf-8")
    (text,) = re.findall(rf"^\n(\| {first_heading} \|.*\n(?:\|.*\n)+)", page, re.MULTILINE)
    headings, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
    return [dict(zip(headings, row, strict=True)) for row in rows]


def matrix(rows, headings):
    """The numbers under these headings, with 0 for an empty cell."""
    return np.array([[float(row[heading] or 0) for heading in headings] for row in rows])


def sparse(dense):
    row, column = np.nonzero(dense)
    starts = np.searchsorted(row, np.arange(len(dense) + 1))
    return Graph(starts=ints(starts), column=ints(column), value=floats(dense[row, column]))
