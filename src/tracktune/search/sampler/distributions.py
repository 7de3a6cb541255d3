"""A parameter's range as Optuna's distribution."""

import math
from typing import cast

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from tracktune.spec.space import Interval, Range, is_ordered
from tracktune.trackers.params import Value


def by_place(values: Range) -> BaseDistribution:
    """For proposing. Listed values are drawn by their place in the list, so a sampler knows which are neighbours."""
    if isinstance(values, Interval):
        return _continuous(values)
    if is_ordered(values):
        return IntDistribution(0, len(values) - 1)
    return CategoricalDistribution(range(len(values)))


def by_value(values: Range) -> BaseDistribution:
    """For showing. The values are those of the parameter itself."""
    if isinstance(values, Interval):
        return _continuous(values)
    if is_ordered(values):
        numbers = cast(tuple[float, ...], values)
        return FloatDistribution(min(numbers), max(numbers))
    return CategoricalDistribution(values)


def nearest_draw(values: Range, wanted: Value) -> float:
    """What `by_place` draws for the value nearest to this one. If none is near, as to `off`, for the middle one."""
    if isinstance(values, Interval):
        number = wanted if isinstance(wanted, int | float) else _middle(values)
        nearest = min(max(number, values.low), values.high)
        return round(nearest) if values.integer else float(nearest)
    if wanted in values:
        return values.index(wanted)
    if not is_ordered(values) or not isinstance(wanted, int | float):
        return len(values) // 2
    distances = [abs(number - wanted) for number in cast(tuple[float, ...], values)]
    return distances.index(min(distances))


def _middle(interval: Interval) -> float:
    if interval.log:
        return math.sqrt(interval.low) * math.sqrt(interval.high)
    return interval.low / 2 + interval.high / 2


def _continuous(interval: Interval) -> BaseDistribution:
    if interval.integer:
        return IntDistribution(int(interval.low), int(interval.high), log=interval.log)
    return FloatDistribution(interval.low, interval.high, log=interval.log)
