"""A table as text, Markdown, CSV or LaTeX. In each, what users wrote stays text."""

import csv
import io
import re

from tracktune.core.errors import printable
from tracktune.reports.table import Table
from tracktune.trackers.params import Value

MARKDOWN_SPECIAL = re.compile(
    r"""
    [\\`*\[\]<>|&$~]
    | (?<![^\W_])_    # an underscore, unless it has a letter or digit both before it
    | _(?![^\W_])     # and after it
    """,
    re.VERBOSE,
)
FORMULA_STARTS = ("=", "+", "-", "@")
"""A spreadsheet runs a cell that begins with one of these."""
LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these two would belong to the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)


def as_text(table: Table) -> str:
    """Aligned columns for a terminal, with the notes below."""
    rows = [[_one_line(cell) for cell in row] for row in table.texts()]
    lines = ["  ".join(row) for row in _aligned(rows, left_columns=len(table.names))]
    lines += [_one_line(note) for note in table.notes]
    return _joined(lines)


def as_markdown(table: Table) -> str:
    """A pipe table, aligned in its source too, with a paragraph for each note."""
    rows = [[_markdown_text(cell) for cell in row] for row in table.texts()]
    heading, *body = _aligned(rows, left_columns=len(table.names))
    rule = []
    for column, title in enumerate(heading):
        dashes = "-" * max(len(title) - 1, 2)
        ending = "-" if column < len(table.names) else ":"  # a colon aligns the column to the right
        rule.append(dashes + ending)
    lines = [f"| {' | '.join(row)} |" for row in (heading, rule, *body)]
    for note in table.notes:
        lines += ["", _markdown_text(note)]
    return _joined(lines)


def as_csv(table: Table) -> str:
    """For programs: with every digit, and without the notes."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([_csv_cell(column) for column in table.columns])
    for row in table.rows:
        writer.writerow([_csv_cell(row.get(column)) for column in table.columns])
    return text.getvalue()


def as_latex(table: Table) -> str:
    """A `tabular` that needs no package, with the notes as comments."""
    heading, *body = [" & ".join(map(_latex_text, row)) + r" \\" for row in table.texts()]
    alignment = "|".join(["l" * len(table.names), "r" * len(table.settings), "r" * len(table.metrics)])
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", heading, r"\hline", *body, r"\hline", r"\end{tabular}"]
    lines += [f"% {_latex_text(note)}" for note in table.notes]
    return _joined(lines)


FORMATS = {"text": as_text, "markdown": as_markdown, "csv": as_csv, "latex": as_latex}


def _one_line(text: str) -> str:
    return printable(text.replace("\n", " "))


def _markdown_text(text: str) -> str:
    return MARKDOWN_SPECIAL.sub(r"\\\g<0>", _one_line(text))


def _latex_text(text: str) -> str:
    return _one_line(text).translate(LATEX_ESCAPES)


def _csv_cell(value: Value) -> Value:
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return value


def _aligned(rows: list[list[str]], left_columns: int) -> list[list[str]]:
    """Each cell padded to its column's width: the first columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def padded(cell: str, column: int) -> str:
        if column < left_columns:
            return cell.ljust(widths[column])
        return cell.rjust(widths[column])

    return [[padded(cell, column) for column, cell in enumerate(row)] for row in rows]


def _joined(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"
