"""Plug-ins for the tests. They are loaded as a file, so they import nothing from the tests."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from tracktune import OwnBoxes, Params, Plugin, Stage, param

FIRST_GATED_CELL = 28


class CellParams(Params):
    cell: int = param(40, ge=1, search=[20, 40, 80])
    t_min: int = param(1, ge=1, stage=Stage.KEEP, search=[1, 5])
    fault: str = "none"
    diary: str = param("", variant=True)


def _note_and_wait(diary, cell):
    with diary.open("a") as file:
        file.write(f"{os.getpid()} {cell}\n")
    while cell >= FIRST_GATED_CELL and diary.with_suffix(".closed").exists():
        time.sleep(0.02)


def _hang():
    """Wind the timeout forward, so that it can be long for the healthy trials of the same search."""
    seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
    assert seconds_left, "no timeout is running"
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    _sleep_for_ever()


def _sleep_for_ever():
    while True:
        time.sleep(0.02)


class Cells(Plugin):
    """The id is the grid cell of a box's corner. `diary` is the file of a `gates.Diary`."""

    Params = CellParams

    def __init__(self, params, video):
        super().__init__(params, video)
        if params.diary:
            _note_and_wait(Path(params.diary), params.cell)

    def update(self, frame):
        cells = np.floor(frame.boxes[:, :2] / self.params.cell + 10).astype(int) @ (1, 1000)
        ids = np.full(len(cells), -1)
        distinct, first = np.unique(cells, return_index=True)
        ids[first] = distinct
        return self._fail(ids) if frame.index == 20 else ids

    def _fail(self, ids):
        match self.params.fault:
            case "raises":
                raise ValueError("no such luck")
            case "hangs":
                _hang()
            case "repeats":
                return OwnBoxes([3, 3], np.ones((2, 4)))
            case "miscounts":
                return np.arange(len(ids) + 1)
            case "crashes":
                os._exit(9)
            case "prints":
                print("chatter")
        return ids


class Stuck(Plugin):
    """Hangs under any setting, so that no healthy trial shares its timeout."""

    def update(self, frame):
        _sleep_for_ever()


class Shifted(Cells):
    """Gives boxes of its own."""

    def update(self, frame):
        return OwnBoxes(super().update(frame), frame.boxes + 0.5)
