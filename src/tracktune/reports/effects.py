"""How an objective depends on each parameter and on pairs of them. The results do not grow with the table."""

from dataclasses import dataclass

import numpy as np
import pyarrow

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.reports.cells import setting_text
from tracktune.results.warnings import value_codes
from tracktune.spec.space import is_ordered

MOST_LEVELS = 40
POINTS_PER_BIN = 15


@dataclass(frozen=True)
class Axis:
    """A parameter's values, or bins of them where they are many."""

    name: str
    labels: list[str]
    level: AnyArray
    """(points,)"""

    @classmethod
    def of(cls, name: str, column: pyarrow.ChunkedArray) -> "Axis":
        code, values = value_codes(column)
        if len(values) <= MOST_LEVELS or not is_ordered(tuple(values[:-1])):
            return cls(name, [setting_text(value) for value in values], code)
        bins = int(np.clip(len(code) // POINTS_PER_BIN, 4, MOST_LEVELS))
        firsts = -(-np.arange(bins) * len(values) // bins)
        return cls(
            name, [f"{setting_text(values[first])}+" for first in firsts], code.astype(np.int64) * bins // len(values)
        )


def best_at(values: FloatArray, sign: int, *axes: Axis) -> FloatArray:
    """The best value at each combination of the axes' levels, whatever the other parameters; NaN where untried."""
    shape = tuple(len(axis.labels) for axis in axes)
    best = np.full(int(np.prod(shape)), -np.inf)
    np.maximum.at(best, np.ravel_multi_index([axis.level for axis in axes], shape), sign * values)
    return np.where(np.isinf(best), np.nan, sign * best).reshape(shape)


def mean_at(values: FloatArray, axis: Axis) -> FloatArray:
    return np.asarray(np.bincount(axis.level, values) / np.bincount(axis.level))


def importance(values: FloatArray, axis: Axis) -> float:
    """The percentage of the values' variance that this parameter explains on its own. Exact on a grid."""
    return float(100 * mean_at(values, axis)[axis.level].var() / values.var()) if np.ptp(values) else 0.0
