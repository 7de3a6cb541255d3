"""How an objective depends on each parameter and on pairs of them. The results do not grow with the table."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.reports.cells import setting_text
from tracktune.results.tables import value_codes
from tracktune.spec.space import is_ordered

MOST_LEVELS = 40
FEWEST_BINS = 4
POINTS_PER_BIN = 15


@dataclass(frozen=True)
class Axis:
    """A parameter as an axis of a chart. Its levels are its values, or bins of them where they are many."""

    name: str
    labels: list[str]
    """One for each level, in rising order. A bin is labelled with its lowest value and a plus."""
    level: AnyArray
    """(points,): each point's index into `labels`."""

    @classmethod
    def of(cls, name: str, column: pyarrow.ChunkedArray) -> "Axis":
        """From the parameter's column of the table. Bins hold equal numbers of distinct values, to within one."""
        value_index, values = value_codes(column)
        can_be_binned = is_ordered(tuple(values[:-1]))  # the last may be None, for off
        if len(values) <= MOST_LEVELS or not can_be_binned:
            return cls(name=name, labels=[setting_text(value) for value in values], level=value_index)
        bins = int(np.clip(len(column) // POINTS_PER_BIN, FEWEST_BINS, MOST_LEVELS))
        bin_of_value = np.arange(len(values)) * bins // len(values)
        first_in_bin = np.searchsorted(bin_of_value, np.arange(bins))
        labels = [f"{setting_text(values[first])}+" for first in first_in_bin]
        return cls(name=name, labels=labels, level=bin_of_value[value_index])


def best_by_level(values: FloatArray, sign: int, *axes: Axis) -> FloatArray:
    """The best of the (points,) values at each combination of the axes' levels, whatever the other parameters.

    `sign` is 1 if higher is better, or else -1. The result has a dimension for each axis, and NaN where no point lies.
    """
    shape = tuple(len(axis.labels) for axis in axes)
    cell = np.ravel_multi_index([axis.level for axis in axes], shape)
    highest = np.full(math.prod(shape), -np.inf)
    np.maximum.at(highest, cell, sign * values)
    return np.where(np.isinf(highest), np.nan, sign * highest).reshape(shape)


def mean_by_level(values: FloatArray, axis: Axis) -> FloatArray:
    """(levels,): the mean of the (points,) values at each level."""
    sums = np.bincount(axis.level, weights=values)
    return np.asarray(sums / np.bincount(axis.level))


def importance(values: FloatArray, axis: Axis) -> float:
    """The percentage of the variance of the (points,) values that this parameter explains on its own.

    It is the variance that remains when each value is replaced by the mean of its level: the first-order Sobol index,
    which is exact on a grid.
    """
    if np.ptp(values) == 0:
        return 0.0
    explained = mean_by_level(values, axis)[axis.level]
    return float(100 * explained.var() / values.var())
