"""Turns the ranges that a spec writes into the values of a search space."""

import math
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, get_args

import numpy as np
from pydantic import Field, field_validator

from tracktune.core.arrays import FloatArray
from tracktune.core.errors import InputError
from tracktune.core.sequence import Sequence
from tracktune.spec.section import Section
from tracktune.spec.space import Interval, Range, Space
from tracktune.trackers.base import Tracker
from tracktune.trackers.params import Value

MAX_VALUES = 100_000
MAX_KEEP_SETTINGS = 100_000


class RangeSpec(Section):
    """A range that is described and not listed."""

    low: float | None = None
    high: float | None = None
    step: float | None = Field(None, gt=0)
    count: int | None = Field(None, ge=2, le=MAX_VALUES)
    log: bool = False
    quantiles: int | None = Field(None, ge=1, le=MAX_VALUES)


class QuantileRangeSpec(Section):
    """A range between two quantiles of a detector's distinct scores. It is continuous unless it has a count."""

    quantiles: tuple[Annotated[float, Field(ge=0, le=1)], ...]
    count: int | None = Field(None, ge=2, le=MAX_VALUES)

    @field_validator("quantiles")
    @classmethod
    def _two_that_rise(cls, quantiles: tuple[float, ...]) -> tuple[float, ...]:
        if len(quantiles) != 2 or quantiles[0] > quantiles[1]:
            raise ValueError("it must be a count, or the lower and the upper end of a range, such as [0, 0.9]")
        return quantiles


def distinct_scores(sequences: list[Sequence]) -> FloatArray:
    """The scores of these sequences' detections, rising, each once."""
    return np.unique(np.concatenate([sequence.detections.score for sequence in sequences]))


@dataclass(frozen=True)
class SpaceSpec:
    """The ranges as written, and what it takes to resolve them."""

    tracker: Tracker
    tracker_name: str
    ranges: dict[str, Any]
    place: str
    """Where they are written, for messages."""
    folder: Path
    """Where the paths among the values start."""

    def resolve(self, scores: FloatArray) -> Space:
        """Check every value. `scores` are the distinct scores to which ranges of quantiles are fitted."""
        ranges = {name: self._range(name, written, scores) for name, written in self.ranges.items()}
        ranges |= {name: (value,) for name, value in self.tracker.Params.implied_by(self.ranges).items()}
        space = Space(self.tracker.Params, ranges)
        if space.points_per_trial > MAX_KEEP_SETTINGS:
            raise InputError(
                f"{self.place} has {space.points_per_trial:,} settings of {' and '.join(space.keep_axes)}; the limit "
                f"is {MAX_KEEP_SETTINGS:,}. Use fewer, or sample {{low, high}}: sampler: {{trials: 200}}."
            )
        return space

    def with_absolute_paths(self) -> dict[str, Any]:
        """The ranges as written, but with the paths of model files made absolute."""

        def located(name: str, written: Any) -> Any:
            if isinstance(written, list):
                return [located(name, value) for value in written]
            return self.tracker.located(name, written, self.folder)

        return {name: located(name, written) for name, written in self.ranges.items()}

    def _range(self, name: str, written: Any, scores: FloatArray) -> Range:
        if name not in self.tracker.Params.model_fields:
            self.tracker.Params.checked({name: None}, f"{self.place}.", self.tracker_name)  # refuses, with a suggestion
        if isinstance(written, dict) and isinstance(written.get("quantiles"), list | tuple):
            written = self._between_quantiles(name, QuantileRangeSpec.checked(written, f"{self.place}.{name}"), scores)
        elif isinstance(written, dict):
            written = self._described(name, RangeSpec.checked(written, f"{self.place}.{name}"), scores)
        if isinstance(written, Interval):
            return written
        values = written if isinstance(written, list | tuple) else [written]
        if not values:
            raise InputError(f"{self.place}.{name} is an empty range. Give at least one value.")
        return tuple(dict.fromkeys(self._checked_value(name, value) for value in values))

    def _checked_value(self, name: str, value: Value) -> Value:
        located = self.tracker.located(name, value, self.folder)
        params = self.tracker.Params.alone(name).checked({name: located}, f"{self.place}.", self.tracker_name)
        checked_value: Value = getattr(params, name)
        return checked_value

    def _between_quantiles(self, name: str, spec: QuantileRangeSpec, scores: FloatArray) -> list[float] | Interval:
        annotation = self.tracker.Params.model_fields[name].annotation
        if float not in (annotation, *get_args(annotation)):
            raise InputError(f"{self.place}.{name} is no score threshold, so it has no quantiles. Give low and high.")
        if not len(scores):  # the data is not loaded yet, or has no detections
            return [self.tracker.Params.model_fields[name].default]
        shares = np.linspace(spec.quantiles[0], spec.quantiles[1], spec.count or 2)
        values: list[float] = np.quantile(scores, shares, method="lower").tolist()
        if spec.count or values[0] == values[-1]:
            return values
        for end in values:
            self._checked_value(name, end)
        return Interval(low=values[0], high=values[-1], log=False, integer=False)

    def _described(self, name: str, spec: RangeSpec, scores: FloatArray) -> list[float] | Interval:
        place = f"{self.place}.{name}"
        if spec.quantiles and spec.model_fields_set == {"quantiles"}:
            return _quantiles(scores, spec.quantiles)
        low, high = _checked_ends(spec, place)
        self._checked_value(name, low)
        self._checked_value(name, high)
        annotation = self.tracker.Params.model_fields[name].annotation
        integer = int in (annotation, *get_args(annotation))
        if spec.count:
            spaced = np.geomspace(low, high, spec.count) if spec.log else np.linspace(low, high, spec.count)
            return [round(value) if integer else float(f"{value:.12g}") for value in spaced.tolist()]
        if spec.step or low == high or (integer and not spec.log):
            return _steps(low, high, spec.step or 1, place)
        return Interval(low=low, high=high, log=spec.log, integer=integer)


def _quantiles(scores: FloatArray, count: int) -> list[float]:
    if not len(scores):
        return [0.0]
    return list(scores[np.arange(count) * len(scores) // count].tolist())


def _checked_ends(spec: RangeSpec, place: str) -> tuple[float, float]:
    if spec.low is None or spec.high is None or spec.quantiles or (spec.step and (spec.count or spec.log)):
        raise InputError(
            f"{place} must be a value, a list, {{low, high, step}}, {{low, high, count}}, {{low, high}} or "
            "{quantiles}. `log: true` goes with count, or with low and high alone."
        )
    if spec.low > spec.high:
        raise InputError(f"{place} is an empty range: low ({spec.low:g}) is above high ({spec.high:g}).")
    if math.isinf(spec.high - spec.low):
        raise InputError(f"{place}: the distance from low to high is beyond the range of a float. Narrow the range.")
    if spec.log and spec.low <= 0:
        raise InputError(f"{place}: a log range must start above 0.")
    return spec.low, spec.high


def _steps(low: float, high: float, step: float, place: str) -> list[float]:
    """In decimal arithmetic, so that three steps of 0.1 are 0.3."""
    first, last, stride = (Decimal(repr(number)) for number in (low, high, step))
    size = int((last - first) / stride) + 1
    if size > MAX_VALUES:
        raise InputError(
            f"{place} has {size:,} values; the limit is {MAX_VALUES:,}. "
            "Use a larger step, or leave the step out and sample: sampler: {trials: 200}."
        )
    return [float(first + index * stride) for index in range(size)]
