"""A tracker's search space: each parameter's range, resolved against the data."""

import itertools
import math
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import numpy as np
from pydantic import Field

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.errors import InputError
from tracktune.core.rules import Rules
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.config import located
from tracktune.spec.schema import checked
from tracktune.spec.section import Section
from tracktune.trackers.params import Params, Stage, Value, Values

MAX_VALUES = 100_000
MAX_KEEP_SETTINGS = 100_000


class RangeSpec(Section):
    low: float | None = None
    high: float | None = None
    step: float | None = Field(None, gt=0)
    count: int | None = Field(None, ge=2, le=MAX_VALUES)
    log: bool = False
    quantiles: int | None = Field(None, ge=1, le=MAX_VALUES)


@dataclass(frozen=True)
class Interval:
    """A continuous range, which only a sampler can search."""

    low: float
    high: float
    log: bool
    integer: bool


Range = tuple[Value, ...] | Interval


@dataclass(frozen=True)
class Space:
    kind: type[Params]
    ranges: dict[str, Range]
    """In the spec's order, which is grid order: the last one changes fastest."""

    @cached_property
    def pinned(self) -> Values:
        return {name: each[0] for name, each in self.ranges.items() if isinstance(each, tuple) and len(each) == 1}

    @cached_property
    def keep_axes(self) -> dict[str, tuple[Value, ...]]:
        """The keep parameters that are swept under every trial."""
        keep = self.kind.names(Stage.KEEP)
        return {n: each for n, each in self.ranges.items() if n in keep and isinstance(each, tuple) and len(each) > 1}

    @cached_property
    def trial_axes(self) -> dict[str, Range]:
        """What a trial sets. Select parameters come last, so that trials that may share work are neighbours."""
        names = [name for name in self.ranges if name not in self.pinned and name not in self.keep_axes]
        return {name: self.ranges[name] for name in sorted(names, key=lambda n: n in self.kind.names(Stage.SELECT))}

    @property
    def trials(self) -> float:
        return math.prod(len(each) if isinstance(each, tuple) else math.inf for each in self.trial_axes.values())

    @property
    def points_per_trial(self) -> int:
        return math.prod(len(values) for values in self.keep_axes.values())

    @cached_property
    def keep_points(self) -> list[Values]:
        return [
            dict(zip(self.keep_axes, values, strict=True)) for values in itertools.product(*self.keep_axes.values())
        ]

    def keep_settings(self, trial: Params) -> KeepSettings:
        names = self.kind.names(Stage.KEEP)
        values = [[point.get(name, getattr(trial, name)) for name in names] for point in self.keep_points]
        return KeepSettings(names, np.array(values, np.float64))

    def grid_offsets(self, settings: list[Values]) -> AnyArray:
        """What these partial settings add to a point's number in grid order."""
        offsets, stride = np.zeros(len(settings), np.int64), 1
        for name, values in reversed(self.ranges.items()):
            assert isinstance(values, tuple)
            if settings and name in settings[0]:
                place = {value: at for at, value in enumerate(values)}
                offsets += stride * np.array([place[setting[name]] for setting in settings])
            stride *= len(values)
        return offsets

    def baseline(self) -> Params:
        declared = self.kind.declarations()
        variant = {name: value for name, value in self.pinned.items() if declared[name].variant}
        return self.kind.checked(variant, "The defaults: ", self.kind.__name__)

    def written(self) -> dict[str, Any]:
        return {name: list(each) if isinstance(each, tuple) else vars(each) for name, each in self.ranges.items()}


@dataclass(frozen=True)
class SpaceSpec:
    """The ranges as written, and what it takes to resolve them."""

    kind: type[Params]
    tracker: str
    ranges: dict[str, Any]
    place: str
    folder: Path

    def resolve(self, distinct_scores: FloatArray) -> Space:
        space = Space(self.kind, {name: self._range(name, each, distinct_scores) for name, each in self.ranges.items()})
        if space.points_per_trial > MAX_KEEP_SETTINGS:
            raise InputError(
                f"{self.place} has {space.points_per_trial:,} settings of {' and '.join(space.keep_axes)}; the limit "
                f"is {MAX_KEEP_SETTINGS:,}. Use fewer, or sample {{low, high}}: sampler: {{name: tpe, trials: 200}}."
            )
        return space

    def _value(self, name: str, value: Value) -> Value:
        kind = self.kind.alone(name) if name in self.kind.model_fields else self.kind
        params = kind.checked({name: located(value, self.folder)}, f"{self.place}.", self.tracker)
        checked_value: Value = getattr(params, name)
        return checked_value

    def _range(self, name: str, written: Any, scores: FloatArray) -> Range:
        if name not in self.kind.model_fields:
            self._value(name, None)
        if isinstance(written, dict):
            found = self._described(name, checked(RangeSpec, written, f"{self.place}.{name}"), scores)
            if isinstance(found, Interval):
                return found
            written = found
        values = written if isinstance(written, list | tuple) else [written]
        if not values:
            raise InputError(f"{self.place}.{name} is an empty range. Give at least one value.")
        return tuple(dict.fromkeys(self._value(name, value) for value in values))

    def _described(self, name: str, spec: RangeSpec, scores: FloatArray) -> list[float] | Interval:
        place, given = f"{self.place}.{name}", spec.model_fields_set
        if spec.quantiles and given == {"quantiles"}:
            return (
                list(scores[np.arange(spec.quantiles) * len(scores) // spec.quantiles].tolist())
                if len(scores)
                else [0.0]
            )
        if spec.low is None or spec.high is None or spec.quantiles or (spec.step and (spec.count or spec.log)):
            raise InputError(
                f"{place} must be a value, a list, {{low, high, step}}, {{low, high, count}}, {{low, high}} or "
                "{quantiles}. `log: true` goes with count, or with low and high alone."
            )
        if spec.low > spec.high:
            raise InputError(f"{place} is an empty range: low ({spec.low:g}) is above high ({spec.high:g}).")
        if spec.log and spec.low <= 0:
            raise InputError(f"{place}: a log range must start above 0.")
        annotation = self.kind.model_fields[name].annotation
        integer = int in (annotation, *get_args(annotation))
        for end in (spec.low, spec.high):
            self._value(name, end)
        if spec.count:
            spaced = (np.geomspace if spec.log else np.linspace)(spec.low, spec.high, spec.count)
            return [round(value) if integer else float(f"{value:.12g}") for value in spaced.tolist()]
        if spec.step or spec.low == spec.high or (integer and not spec.log):
            low, high, step = (Decimal(repr(number)) for number in (spec.low, spec.high, spec.step or 1))
            size = int((high - low) / step) + 1
            if size > MAX_VALUES:
                raise InputError(
                    f"{place} has {size:,} values; the limit is {MAX_VALUES:,}. "
                    "Use a larger step, or leave the step out and sample: sampler: {name: tpe, trials: 200}."
                )
            return [float(low + index * step) for index in range(size)]
        return Interval(spec.low, spec.high, spec.log, integer)


def default_ranges(kind: type[Params], rules: Rules | None = None) -> dict[str, Any]:
    ranges = {name: declared.search for name, declared in kind.declarations().items() if declared.search is not None}
    if rules and rules.thresholds:
        ranges.pop("sigma_l", None)  # the protocol sweeps it
    if rules and rules.masks and (gap := kind.model_fields.get("interpolate")) and gap.default:
        ranges.setdefault("interpolate", [0, gap.default])  # a mask that is moved across a gap seldom fits
    return ranges


def is_ordered(values: tuple[Value, ...]) -> bool:
    return all(type(value) in (int, float) for value in values)
