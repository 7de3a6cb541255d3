"""A tracker's search space: the values that each parameter can take, and the order of a grid's points."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tracktune.core.arrays import AnyArray
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.trackers.params import Params, Stage, Value, Values


@dataclass(frozen=True)
class Interval:
    """A continuous range, which only a sampler can search."""

    low: float
    high: float
    log: bool
    integer: bool


Range = tuple[Value, ...] | Interval


def is_ordered(values: tuple[Value, ...]) -> bool:
    """Whether the values are all numbers, so that some are neighbours."""
    return all(type(value) in (int, float) for value in values)


@dataclass(frozen=True)
class Space:
    """Each parameter with a range is pinned, a keep axis or a trial axis. The others have their defaults."""

    kind: type[Params]
    ranges: dict[str, Range]
    """In the spec's order, which is grid order: the last one changes fastest."""

    @cached_property
    def _listed(self) -> dict[str, tuple[Value, ...]]:
        return {name: values for name, values in self.ranges.items() if isinstance(values, tuple)}

    @cached_property
    def pinned(self) -> Values:
        """The parameters that have one value."""
        return {name: values[0] for name, values in self._listed.items() if len(values) == 1}

    @cached_property
    def keep_axes(self) -> dict[str, tuple[Value, ...]]:
        """The keep parameters that are swept under every trial."""
        keep_names = self.kind.names(Stage.KEEP)
        return {name: values for name, values in self._listed.items() if name in keep_names and len(values) > 1}

    @cached_property
    def trial_axes(self) -> dict[str, Range]:
        """What a trial sets. Select parameters come last, so that trials that may share work are neighbours."""
        names = [name for name in self.ranges if name not in self.pinned and name not in self.keep_axes]
        names.sort(key=lambda name: name in self.kind.names(Stage.SELECT))
        return {name: self.ranges[name] for name in names}

    @property
    def continuous(self) -> list[str]:
        """The parameters that a grid cannot search."""
        return [name for name in self.ranges if name not in self._listed]

    @property
    def trials(self) -> float:
        """How many a grid has; infinite with a continuous range."""
        if self.continuous:
            return math.inf
        return math.prod(len(self._listed[name]) for name in self.trial_axes)

    @property
    def points_per_trial(self) -> int:
        """How many keep settings are scored under each trial."""
        return math.prod(len(values) for values in self.keep_axes.values())

    @cached_property
    def keep_points(self) -> list[Values]:
        """Every combination of the keep axes, in grid order."""
        combinations = itertools.product(*self.keep_axes.values())
        return [dict(zip(self.keep_axes, values, strict=True)) for values in combinations]

    def keep_settings(self, trial: Params) -> KeepSettings:
        """The keep points as the scorer takes them. The trial gives the keep parameters that are not swept."""
        names = self.kind.names(Stage.KEEP)
        values = [[point.get(name, getattr(trial, name)) for name in names] for point in self.keep_points]
        return KeepSettings(names, np.array(values, np.float64))

    def grid_offsets(self, settings: list[Values]) -> AnyArray:
        """What each of these partial settings, which set the same parameters, adds to a point's number in a grid."""
        offsets = np.zeros(len(settings), np.int64)
        stride = 1
        for name, values in reversed(self._listed.items()):
            if settings and name in settings[0]:
                place_of = {value: place for place, value in enumerate(values)}
                offsets += stride * np.array([place_of[setting[name]] for setting in settings])
            stride *= len(values)
        return offsets

    def baseline(self) -> Params:
        """The tracker's defaults, with the pinned values that say which variant of it this is."""
        declarations = self.kind.declarations()
        variant = {name: value for name, value in self.pinned.items() if declarations[name].variant}
        return self.kind.checked(variant, "The defaults: ", self.kind.__name__)

    def written(self) -> dict[str, Any]:
        """As a record has it: a list of values, or the fields of an `Interval`."""
        return {
            name: list(values) if isinstance(values, tuple) else vars(values) for name, values in self.ranges.items()
        }
