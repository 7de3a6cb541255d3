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
    """A metric, and how it is combined over the sequences."""

    metric: str
    over: Literal["pooled", "mean"] = "pooled"
    """`pooled` sums the counts, as benchmarks do. `mean` averages the sequences that have truth."""
    exclude: Names = ()
    """Sequences that it leaves out."""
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
        """What tables and `--objective` call it."""
        if self.name:
            return self.name
        title = f"mean {self.metric}" if self.over == "mean" else self.metric
        return f"{title} without {listing(self.exclude, 3)}" if self.exclude else title

    @property
    def depth(self) -> Depth:
        """How much must be counted for it."""
        return METRICS[self.metric].depth

    @property
    def sign(self) -> int:
        """A value times this is the higher the better."""
        return -1 if METRICS[self.metric].lower_is_better else 1

    def check(self, rules: Rules) -> None:
        """Refuse a metric that these rules do not define."""
        if self.metric not in metric_names(rules):
            raise InputError(
                f"The {rules.name} rules have no {self.metric}. Choose from: {listing(metric_names(rules), 40)}."
            )

    def includes(self, sequences: Iterable[tuple[str, str]]) -> BoolArray:
        """Which of these sequences, given by name and title, it does not exclude."""
        return np.array([not set(names) & set(self.exclude) for names in sequences])

    def shares(self, counts: FloatArray, included: BoolArray) -> FloatArray:
        """Each included sequence's share of the objective. Shares add up, so any set of sequences can be scored.

        Both `counts` and the result are (count, ..., sequence, threshold). The shares of a pooled objective are
        the counts themselves. Those of a mean are the sequence's value and its weight, which is 1 if it has truth.
        """
        counts = counts[: self.depth] if included.all() else counts[: self.depth, ..., included, :]
        if self.over == "pooled":
            return counts
        has_truth = truth_boxes(counts)[..., 0] > 0
        value = METRICS[self.metric](counts) * has_truth
        return np.stack([value, has_truth])[..., np.newaxis]

    def value(self, total: FloatArray) -> FloatArray:
        """The objective, from shares that were summed over sequences."""
        if self.over == "pooled":
            return METRICS[self.metric](total)
        values, weights = total[..., 0]
        return np.asarray(values / np.maximum(weights, 1.0))

    def of(self, counts: FloatArray, included: BoolArray) -> FloatArray:
        """The objective, from (count, ..., sequence, threshold)."""
        return self.value(sum_over_sequences(self.shares(counts, included)))
