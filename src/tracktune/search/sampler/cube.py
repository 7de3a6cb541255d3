"""A space as the unit cube, in which CMA-ES moves."""

import math
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from tracktune.core.arrays import FloatArray

Draw = dict[str, Any]
"""A trial in Optuna's terms: a listed value is given by its place."""

MARGIN = 0.05
"""This far beyond the cube a coordinate stands for the end of its range, which often turns something off."""
MOST_CHOICES = 12
"""A longer list is taken to be in order, as `off` and then numbers are. It would need too many coordinates."""
CHOICE_LEAD = 0.5
"""How far the coordinate of a chosen value is above those of the others."""
SMALLEST_STEP_IN_VALUES = 0.5
"""With a first step of half the distance between two values, one draw in six goes to each neighbour."""


class NumberAxis:
    """A range of numbers as one coordinate. Whole numbers divide it among themselves, and are reached by rounding."""

    width = 1
    """How many coordinates it has."""

    def __init__(self, distribution: FloatDistribution | IntDistribution) -> None:
        self._distribution = distribution
        self._is_whole = isinstance(distribution, IntDistribution)
        padding = 0.5 if self._is_whole else 0.0
        self._start = self._scaled(distribution.low - padding)
        self._length = self._scaled(distribution.high + padding) - self._start
        self.smallest_step = 0.0
        """Below which a draw would seldom leave the mean's value."""
        if self._is_whole:
            self.smallest_step = SMALLEST_STEP_IN_VALUES / (distribution.high - distribution.low + 1)

    def coordinates(self, number: float) -> list[float]:
        """Where the number lies, from 0 to 1."""
        return [(self._scaled(number) - self._start) / self._length if self._length else 0.5]

    def value(self, coordinates: list[float]) -> float:
        """The number at this coordinate, or the nearer end of the range."""
        number = self._start + self._length * min(max(coordinates[0], 0.0), 1.0)
        if self._distribution.log:
            number = math.exp(number)
        if self._is_whole:
            number = round(number)
        return min(max(number, self._distribution.low), self._distribution.high)

    def _scaled(self, number: float) -> float:
        return math.log(number) if self._distribution.log else number


class ChoiceAxis:
    """Three or more values without an order. Each has a coordinate, and the highest is chosen."""

    smallest_step = CHOICE_LEAD / 2

    def __init__(self, choices: int) -> None:
        self.width = choices

    def coordinates(self, place: int) -> list[float]:
        """With this value in the lead."""
        coordinates = [0.5 - CHOICE_LEAD / 2] * self.width
        coordinates[place] += CHOICE_LEAD
        return coordinates

    def value(self, coordinates: list[float]) -> int:
        """The place of the value that leads."""
        return coordinates.index(max(coordinates))


class Cube:
    """Turns draws into positions, and any position into a draw: beyond its margin the cube is mirrored."""

    def __init__(self, distributions: dict[str, BaseDistribution]) -> None:
        self._axes = {name: _axis(distribution) for name, distribution in distributions.items()}

    def position(self, draw: Draw) -> FloatArray:
        """(coordinate,)"""
        return np.concatenate([axis.coordinates(draw[name]) for name, axis in self._axes.items()])

    def draw(self, position: FloatArray) -> Draw:
        """The trial at a position, (coordinate,)."""
        side = 1 + 2 * MARGIN
        coordinates = (side - np.abs((position + MARGIN) % (2 * side) - side) - MARGIN).tolist()
        draw = {}
        first = 0
        for name, axis in self._axes.items():
            draw[name] = axis.value(coordinates[first : first + axis.width])
            first += axis.width
        return draw

    def steps(self, step: float) -> FloatArray:
        """(coordinate,) this step, or a longer one where it would seldom lead to another value."""
        return np.concatenate([[max(step, axis.smallest_step)] * axis.width for axis in self._axes.values()])


def _axis(distribution: BaseDistribution) -> NumberAxis | ChoiceAxis:
    if isinstance(distribution, FloatDistribution | IntDistribution):
        return NumberAxis(distribution)
    assert isinstance(distribution, CategoricalDistribution)
    choices = len(distribution.choices)
    if 2 < choices <= MOST_CHOICES:
        return ChoiceAxis(choices)
    return NumberAxis(IntDistribution(0, choices - 1))
