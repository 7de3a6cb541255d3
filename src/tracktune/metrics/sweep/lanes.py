"""Many keep settings over one linking: which tracks each keeps, and which settings keep the same.

A keep setting is a threshold for each keep parameter, and it keeps the tracks that reach them all. Sort the thresholds
that the settings use for a parameter. A track's or a setting's *level* is the place of the highest one that it reaches.

- Tracks with the same levels form a *cell*. No setting can tell them apart: it keeps a cell if none of the cell's
  levels is below its own.
- Settings that keep the same cells share a *lane*, which is scored once.
- A *unit* is a set of output rows that are in the same lanes. It is a cell, or one row that distractors.py has set
  apart.

Online, each row has limits of its own, which are what its track has reached so far. Cells are then made of rows, and
not of tracks. A track moves through several cells, and a lane has its rows from some frame on.

Lanes are found without comparing sets. For each parameter, take the lowest level among the cells that a setting keeps.
Those levels are the *strictest* setting that keeps all of these cells. It is no looser than the first, so it keeps no
others. Two settings therefore keep the same cells exactly if they have the same strictest setting.

docs/kernels.md has a worked example.
"""

from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, FloatArray, IntArray, floats, ints, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import unset
from tracktune.core.tracks import Tracks


class Lanes(NamedTuple):
    """How keep settings divide one linking. Cells and lanes are numbered in the order in which they first appear."""

    cell: IntArray
    """(tracks,), or (rows,) under `row_limits`. NONE for one that is below every threshold of some parameter."""
    keeps: BoolArray
    """(lanes, cells)"""
    lane: IntArray
    """(settings,)"""

    def cell_of_row(self, tracks: Tracks) -> IntArray:
        """(rows,) for the linking that these lanes divide."""
        return self.cell if tracks.row_limits else self.cell.take(tracks.track)


class KeepSettings:
    """The keep settings that are scored under each trial. Without arguments: one setting that keeps everything.

    Args:
        names: The keep parameters, which are keys of `Tracks.limits`.
        values: (settings, names) the thresholds.
    """

    def __init__(self, names: tuple[str, ...] = (), values: FloatArray | None = None) -> None:
        self.names = names
        self.values = np.empty((1, 0)) if values is None else floats(values)
        self._sorted_thresholds = [np.unique(column) for column in self.values.T]
        self._level_counts = ints([len(thresholds) for thresholds in self._sorted_thresholds])
        self._setting_levels = self._levels(list(self.values.T), len(self.values))

    def __len__(self) -> int:
        return len(self.values)

    def thresholds(self, setting: int) -> dict[str, float]:
        """One setting by parameter name, as `Tracks.kept` takes it."""
        return dict(zip(self.names, self.values[setting].tolist(), strict=True))

    def lanes(self, tracks: Tracks) -> Lanes:
        """Group a linking's tracks, or its rows, into cells, and these settings into lanes."""
        limits = tracks.row_limits or tracks.limits
        count = len(tracks.frame) if tracks.row_limits else tracks.count
        levels = self._levels([limits[name] for name in self.names], count)
        return _find_lanes(levels, self._setting_levels, self._level_counts)

    def _levels(self, columns: list[FloatArray], count: int) -> IntArray:
        """(count, parameters) from a (count,) column for each parameter; NONE below the lowest threshold."""
        levels = np.empty((count, len(columns)), np.int32)
        for parameter, (thresholds, column) in enumerate(zip(self._sorted_thresholds, columns, strict=True)):
            levels[:, parameter] = thresholds.searchsorted(column, "right") - 1
        return levels


@kernel
def _find_lanes(track_levels: IntArray, setting_levels: IntArray, level_counts: IntArray) -> Lanes:
    tracks, parameters = track_levels.shape
    codes = 1
    for level_count in level_counts:
        codes *= level_count + 1

    cell = unset(tracks)
    cell_levels = np.empty((min(codes, tracks), parameters), np.int32)
    cell_of_code = unset(codes)
    cell_count = 0
    for track in range(tracks):
        code = _code(track_levels, track, level_counts)
        if code == NONE:
            continue
        if cell_of_code[code] == NONE:
            cell_of_code[code] = cell_count
            for parameter in range(parameters):
                cell_levels[cell_count, parameter] = track_levels[track, parameter]
            cell_count += 1
        cell[track] = cell_of_code[code]

    lane = unset(len(setting_levels))
    keeps = np.empty((len(setting_levels), cell_count), np.bool_)
    strictest = np.empty((1, parameters), np.int32)
    lane_of_code = unset(codes)
    lane_count = 0
    for setting in range(len(setting_levels)):
        # Above every level, which is where it stays for a setting that keeps nothing.
        for parameter in range(parameters):
            strictest[0, parameter] = level_counts[parameter]
        # This fills the next lane's row. If the lane is not new, the next setting overwrites it.
        _keep_cells(cell_levels, setting_levels, setting, keeps[lane_count], strictest)
        code = _code(strictest, wide(0), level_counts)
        if lane_of_code[code] == NONE:
            lane_of_code[code] = lane_count
            lane_count += 1
        lane[setting] = lane_of_code[code]
    return Lanes(cell=cell, keeps=keeps[:lane_count], lane=lane)


@inner
def _code(levels: IntArray, row: int, level_counts: IntArray) -> int:
    """One row of levels as the digits of one number, or NONE if any of them is NONE."""
    code = 0
    for parameter in range(len(level_counts)):
        if levels[row, parameter] == NONE:
            return NONE
        code = code * (level_counts[parameter] + 1) + levels[row, parameter]
    return code


@inner
def _keep_cells(
    cell_levels: IntArray, setting_levels: IntArray, setting: int, keeps: BoolArray, strictest: IntArray
) -> None:
    """Mark the cells that a setting keeps, and lower `strictest` to the highest levels that keep them all."""
    parameters = setting_levels.shape[1]
    for cell in range(len(keeps)):
        is_kept = True
        for parameter in range(parameters):
            if cell_levels[cell, parameter] < setting_levels[setting, parameter]:
                is_kept = False
        keeps[cell] = is_kept
        if is_kept:
            for parameter in range(parameters):
                strictest[0, parameter] = min(strictest[0, parameter], cell_levels[cell, parameter])
