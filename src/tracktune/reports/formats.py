"""A table as text, Markdown, CSV or LaTeX. In each, what users wrote stays text."""

import csv
import io
import re
from functools import partial

from tracktune.core.errors import printable
from tracktune.reports.table import Table
from tracktune.trackers.params import Value

LATEX_WORDS = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum"}
LATEX_WORDS |= {"<": "textless", ">": "textgreater", "|": "textbar"}
LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"\\{word}{{}}" for char, word in LATEX_WORDS.items()}
    | {char: f"{{{char}}}" for char in "[*"}  # at the start of a row, these would belong to the line break
)


def _cells(table: Table) -> list[list[str]]:
    return [list(map(_one_line, row)) for row in table.texts()]


def _one_line(text: str) -> str:
    return printable(text.replace("\n", " "))


def _padded(table: Table, rows: list[list[str]]) -> list[list[str]]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        [cell.ljust(widths[at]) if at < len(table.names) else cell.rjust(widths[at]) for at, cell in enumerate(row)]
        for row in rows
    ]


def as_text(table: Table) -> str:
    lines = [*("  ".join(row) for row in _padded(table, _cells(table))), *map(_one_line, table.notes)]
    return "\n".join(lines) + "\n"


def as_markdown(table: Table) -> str:
    escape = partial(re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])").sub, r"\\\g<0>")
    heading, *rows = _padded(table, [[escape(cell) for cell in row] for row in _cells(table)])
    rule = ["-" * max(len(cell) - 1, 2) + "-:"[at >= len(table.names)] for at, cell in enumerate(heading)]
    notes = "".join(f"\n{escape(_one_line(note))}\n" for note in table.notes)
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows)) + notes


def as_csv(table: Table) -> str:
    """With every digit."""

    def cell(value: Value) -> Value:
        is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_formula else value

    text = io.StringIO()
    rows = ([cell(row.get(column)) for column in table.columns] for row in table.rows)
    csv.writer(text, lineterminator="\n").writerows([table.columns, *rows])
    return text.getvalue()


def as_latex(table: Table) -> str:
    heading, *rows = (" & ".join(cell.translate(LATEX) for cell in row) + r" \\" for row in _cells(table))
    columns = "l" * len(table.names) + "|" + "r" * len(table.settings) + "|" + "r" * len(table.figures)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", heading, r"\hline", *rows, r"\hline", r"\end{tabular}"]
    return "\n".join([*lines, *(f"% {_one_line(note).translate(LATEX)}" for note in table.notes)]) + "\n"


FORMATS = {"text": as_text, "markdown": as_markdown, "csv": as_csv, "latex": as_latex}
