"""A parameter's range as Optuna's distribution."""

from typing import cast

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from tracktune.spec.space import Interval, Range, is_ordered


def by_place(values: Range) -> BaseDistribution:
    """For proposing. Listed values are drawn by their place in the list, so that TPE knows which are neighbours."""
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


def _continuous(interval: Interval) -> BaseDistribution:
    if interval.integer:
        return IntDistribution(int(interval.low), int(interval.high), log=interval.log)
    return FloatDistribution(interval.low, interval.high, log=interval.log)
