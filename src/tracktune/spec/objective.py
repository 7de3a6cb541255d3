"""What a search maximises or minimises."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
from pydantic import field_validator, model_validator

from tracktune.core.arrays import BoolArray, FloatArray
from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.rules import Rules
from tracktune.metrics.counts import Depth
from tracktune.metrics.formulas import METRICS, metric_names, sum_over_sequences, truth_boxes
from tracktune.spec.section import Names, Section


class Objective(Section):
    metric: str
    over: Literal["pooled", "mean"] = "pooled"
    exclude: Names = ()
    name: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_metric(cls, value: Any) -> Any:
        return {"metric": value} if isinstance(value, str) else value

    @field_validator("metric")
    @classmethod
    def _known(cls, metric: str) -> str:
        if metric not in METRICS:
            raise ValueError(f"there is no such metric. {suggest(metric, METRICS)}")
        return metric

    @property
    def title(self) -> str:
        without = f" without {listing(self.exclude, 3)}" if self.exclude else ""
        return self.name or f"{'mean ' if self.over == 'mean' else ''}{self.metric}{without}"

    @property
    def depth(self) -> Depth:
        return METRICS[self.metric].depth

    @property
    def sign(self) -> int:
        """A value times this is the higher the better."""
        return -1 if METRICS[self.metric].lower_is_better else 1

    def check(self, rules: Rules) -> None:
        if self.metric not in metric_names(rules):
            raise InputError(
                f"The {rules.name} rules have no {self.metric}. Choose from: {listing(metric_names(rules), 40)}."
            )

    def includes(self, sequences: Iterable[tuple[str, str]]) -> BoolArray:
        """For sequences given by name and title."""
        return np.array([not set(names) & set(self.exclude) for names in sequences])

    def parts(self, counts: FloatArray, included: BoolArray) -> FloatArray:
        """From (count, ..., sequence, threshold), each sequence's additive share of the objective, in that layout."""
        counts = counts[: self.depth] if included.all() else counts[: self.depth, ..., included, :]
        if self.over == "pooled":
            return counts
        has_truth = truth_boxes(counts)[..., 0] > 0
        return np.stack([METRICS[self.metric](counts) * has_truth, has_truth])[..., None]

    def value(self, total: FloatArray) -> FloatArray:
        """From parts that were summed over sequences."""
        if self.over == "pooled":
            return METRICS[self.metric](total)
        return np.asarray(total[0, ..., 0] / np.maximum(total[1, ..., 0], 1.0))

    def of(self, counts: FloatArray, included: BoolArray) -> FloatArray:
        return self.value(sum_over_sequences(self.parts(counts, included)))
