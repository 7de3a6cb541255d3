"""Ways to hold a search at a known point, so that no test races it."""

import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.plugins import FIRST_GATED_CELL

CELLS = f"{Path(__file__).with_name('plugins.py')}:Cells"
STEERED = (sys.executable, "-P", Path(__file__).with_name("steered.py"))


@dataclass(frozen=True)
class Run:
    """One trial of the `Cells` plug-in on one sequence."""

    pid: int
    cell: int


class Diary:
    """The file in which `Cells` notes each run as it starts, and the gate at which runs then wait.

    A closed gate holds the runs with a `cell` of FIRST_GATED_CELL or more.
    """

    def __init__(self, path="diary"):
        self.path = Path(path).absolute()
        self._gate = self.path.with_suffix(".closed")
        self.path.write_text("")
        self.open_gate()

    def space(self, cells):
        """A search space whose runs are noted here."""
        return {"cell": cells, "diary": str(self.path)}

    def runs(self):
        whole_lines = self.path.read_text().split("\n")[:-1]
        return [Run(*map(int, line.split())) for line in whole_lines]

    def gated_runs(self):
        """The runs that have reached the gate. Until it first opens, they are all waiting there."""
        return [run for run in self.runs() if run.cell >= FIRST_GATED_CELL]

    def close_gate(self):
        self._gate.touch()

    def open_gate(self):
        self._gate.unlink(missing_ok=True)

    @property
    def clock_options(self):
        """Options for STEERED, under which a second passes with each run and at no other time."""
        return ("--clock", self.path)


class Breakpoint:
    """A point where STEERED waits to be killed or interrupted: just before one of Python's audit events.

    `pattern` is looked for in the event's first two arguments, and the `occurrence`-th match counts.
    """

    def __init__(self, event, pattern, occurrence=1):
        self._sign = Path("at-the-breakpoint").absolute()
        self._sign.unlink(missing_ok=True)
        self.options = ("--stop-at", event, pattern, occurrence, self._sign)

    def is_reached(self):
        return self._sign.exists()
