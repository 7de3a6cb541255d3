"""Many keep settings over one linking: which tracks each keeps, and which settings keep the same.

Tracks that pass the same thresholds form a *cell*. Settings that keep the same cells share a *lane*, which is
scored once.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray, IntArray, floats, ints, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import unset
from tracktune.core.tracks import Tracks


class Lanes(NamedTuple):
    cell: IntArray
    """(tracks,) NONE for a track that no setting keeps."""
    keeps: BoolArray
    """(lanes, cells)"""
    lane: IntArray
    """(settings,)"""


class KeepSettings:
    def __init__(self, names: tuple[str, ...] = (), values: FloatArray | None = None) -> None:
        """`values` is (settings, names). Without arguments: one setting that keeps everything."""
        self.names = names
        self.values = np.empty((1, 0)) if values is None else floats(values)
        self._steps = [np.unique(column) for column in self.values.T]
        self._sizes = ints([len(steps) for steps in self._steps])
        self._levels = self._highest_passed(list(self.values.T), len(self.values))

    def __len__(self) -> int:
        return len(self.values)

    def thresholds(self, setting: int) -> dict[str, float]:
        return dict(zip(self.names, self.values[setting].tolist(), strict=True))

    def lanes(self, tracks: Tracks) -> Lanes:
        reached = self._highest_passed([tracks.limits[name] for name in self.names], tracks.count)
        return _lanes(reached, self._levels, self._sizes)

    def _highest_passed(self, columns: list[FloatArray], count: int) -> IntArray:
        levels = np.empty((count, len(columns)), np.int32)
        for axis, (steps, column) in enumerate(zip(self._steps, columns, strict=True)):
            levels[:, axis] = steps.searchsorted(column, "right") - 1
        return levels


@inner
def _code(levels: IntArray, row: int, sizes: IntArray) -> int:
    code = 0
    for axis in range(len(sizes)):
        if levels[row, axis] == NONE:
            return NONE
        code = code * (sizes[axis] + 1) + levels[row, axis]
    return code


@inner
def _keep_cells(cells: IntArray, levels: IntArray, setting: int, keeps: BoolArray, strictest: IntArray) -> None:
    """Mark the cells that a setting keeps, and lower `strictest` to the highest levels that keep them all."""
    for cell in range(len(keeps)):
        kept = True
        for axis in range(levels.shape[1]):
            kept &= cells[cell, axis] >= levels[setting, axis]
        keeps[cell] = kept
        if kept:
            for axis in range(levels.shape[1]):
                strictest[0, axis] = min(strictest[0, axis], cells[cell, axis])


@kernel
def _lanes(reached: IntArray, levels: IntArray, sizes: IntArray) -> Lanes:
    codes = 1
    for size in sizes:
        codes *= size + 1
    cell, cell_of_code, cell_count = unset(len(reached)), unset(codes), 0
    cells = np.empty((min(codes, len(reached)), len(sizes)), np.int32)
    for track in range(len(reached)):
        code = _code(reached, track, sizes)
        if code != NONE:
            if cell_of_code[code] == NONE:
                cell_of_code[code] = cell_count
                for axis in range(len(sizes)):
                    cells[cell_count, axis] = reached[track, axis]
                cell_count += 1
            cell[track] = cell_of_code[code]

    lane, lane_of_code, lane_count = unset(len(levels)), unset(codes), 0
    keeps = np.empty((len(levels), cell_count), np.bool_)
    strictest = np.empty((1, len(sizes)), np.int32)
    for setting in range(len(levels)):
        for axis in range(len(sizes)):
            strictest[0, axis] = sizes[axis]
        _keep_cells(cells, levels, setting, keeps[lane_count], strictest)
        code = _code(strictest, wide(0), sizes)
        if lane_of_code[code] == NONE:
            lane_of_code[code] = lane_count
            lane_count += 1
        lane[setting] = lane_of_code[code]
    return Lanes(cell, keeps[:lane_count], lane)
