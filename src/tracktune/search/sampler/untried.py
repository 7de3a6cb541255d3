"""Finds a trial that has not been proposed, near one that has."""

import itertools
import math
import random
from collections.abc import Container
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from tracktune.search.sampler.cube import Draw

TRIES_AT_EACH_DISTANCE = 4
CONTINUOUS_MOVE = 0.02
"""The shortest move in a continuous range, as a share of it."""


def size_of(distribution: BaseDistribution) -> int:
    """How many distinct values a range has at least. Even a continuous one has only so many floats."""
    if isinstance(distribution, CategoricalDistribution):
        return len(distribution.choices)
    if isinstance(distribution, IntDistribution):
        return distribution.high - distribution.low + 1
    assert isinstance(distribution, FloatDistribution)
    widest_gap = math.ulp(max(abs(distribution.low), abs(distribution.high)))
    return int((distribution.high - distribution.low) / widest_gap) + 1


def untried_near(
    draw: Draw, distributions: dict[str, BaseDistribution], tried: Container[tuple[Any, ...]], chance: random.Random
) -> Draw:
    """A draw whose values are not among the `tried`. There must be one.

    It first moves one parameter to a neighbouring value. The more tries fail, the more parameters it moves and the
    further, until it draws from the whole space: so the last trials of a small space are found quickly too.
    """
    names = list(distributions)
    for attempt in itertools.count():
        distance = attempt // TRIES_AT_EACH_DISTANCE
        reach = 2 ** min(distance // 2, 64)
        moved = dict(draw)
        for name in chance.sample(names, min(1 + distance, len(names))):
            moved[name] = _within_reach(draw[name], distributions[name], reach, chance)
        if tuple(moved.values()) not in tried:
            break
    return moved


def _within_reach(value: Any, distribution: BaseDistribution, reach: int, chance: random.Random) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return chance.choice(distribution.choices)
    if isinstance(distribution, IntDistribution):
        return chance.randint(max(value - reach, distribution.low), min(value + reach, distribution.high))
    assert isinstance(distribution, FloatDistribution)
    move = reach * CONTINUOUS_MOVE * (distribution.high - distribution.low)
    return chance.uniform(max(value - move, distribution.low), min(value + move, distribution.high))
