"""Plug-ins for the tests. They are loaded as a file, so they import nothing from the tests."""

import os
import time
from pathlib import Path

import numpy as np

from tracktune import OwnBoxes, Params, Plugin, Stage, param


class CellParams(Params):
    cell: int = param(40, ge=1, search=[20, 40, 80])
    t_min: int = param(1, ge=1, stage=Stage.KEEP, search=[1, 5])
    fault: str = "none"
    diary: str = param("", variant=True)


class Cells(Plugin):
    """The id is the grid cell of a box's corner. With a `diary`, each run is noted there, and takes a while."""

    Params = CellParams

    def __init__(self, params, video):
        super().__init__(params, video)
        if params.diary:
            with Path(params.diary).open("a") as file:
                file.write(f"{os.getpid()} {params.cell} {video.name}\n")
            time.sleep(0.06)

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
                time.sleep(600)
            case "repeats":
                return OwnBoxes([3, 3], np.ones((2, 4)))
            case "miscounts":
                return np.arange(len(ids) + 1)
            case "crashes":
                os._exit(9)
            case "prints":
                print("chatter")
        return ids


class Shifted(Cells):
    """Gives boxes of its own."""

    def update(self, frame):
        return OwnBoxes(super().update(frame), frame.boxes + 0.5)
