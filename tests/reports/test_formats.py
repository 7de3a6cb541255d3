"""The table as text, Markdown, CSV and LaTeX."""

import pytest

from tests.support.awkward import LABEL, SEARCH_NAME
from tracktune.reports.formats import FORMATS
from tracktune.reports.table import Table

TABLE = Table(
    names=["Tracker"],
    settings=["t_min"],
    metrics=["MOTA", "FP"],
    rows=[{"Tracker": "iou", "t_min": None, "MOTA": 61.256, "FP": 7}, {"Tracker": "_mine", "MOTA": None, "FP": 120}],
    notes=["A note."],
)
WRITTEN = {
    "text": [
        "Tracker  t_min   MOTA   FP",
        "iou        off  61.26    7",
        "_mine        -      -  120",
        "A note.",
    ],
    "markdown": [
        r"| Tracker | t_min |  MOTA |  FP |",
        r"| ------- | ----: | ----: | --: |",
        r"| iou     |   off | 61.26 |   7 |",
        r"| \_mine  |     - |     - | 120 |",
        "",
        "A note.",
    ],
    "csv": ["Tracker,t_min,MOTA,FP", "iou,,61.256,7", "_mine,,,120"],
    "latex": [
        r"\begin{tabular}{l|r|rr}",
        r"\hline",
        r"Tracker & t\_min & MOTA & FP \\",
        r"\hline",
        r"iou & off & 61.26 & 7 \\",
        r"\_mine & - & - & 120 \\",
        r"\hline",
        r"\end{tabular}",
        "% A note.",
    ],
}


@pytest.mark.parametrize("format", FORMATS)
def test_a_worked_example(format):
    assert FORMATS[format](TABLE).splitlines() == WRITTEN[format]


@pytest.mark.parametrize(
    ("format", "written"),
    [
        ("text", LABEL),
        ("csv", f"\n'{LABEL}"),
        ("markdown", r"\<script\>alert(1)"),
        ("markdown", r"=cmd()\|\[red\]"),
        ("latex", r"=cmd()\textbar{}{[}red]\textbackslash{}input\{x\}\&\_ &"),
    ],
)
def test_names_stay_text(awkward_store, cli, format, written):
    assert written in cli("report", SEARCH_NAME, "--format", format).out
