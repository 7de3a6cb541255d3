"""The metrics of each class, from its counts on each sequence."""

import functools
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from tracktune.core.arrays import NONE, FloatArray
from tracktune.core.sequence import Sequence
from tracktune.metrics.counts import FN, FP, SEQUENCE_AXIS, TP
from tracktune.metrics.formulas import MetricValues, compute_metrics, sum_over_sequences

ClassCounts = dict[int, FloatArray]
"""Counts by class number. Where classes are not told apart, the one key is NONE."""


def sum_over_classes(class_counts: ClassCounts, shape: tuple[int, ...]) -> FloatArray:
    """The sum of arrays of this shape, in the order of the classes. A lone array is not copied."""
    if not class_counts:
        return np.zeros(shape)
    return functools.reduce(np.add, class_counts.values())


def class_name(sequence: Sequence, category: int) -> str | None:
    """What tables call a class: its name, or else its number. None for boxes that have no class."""
    if category == NONE or not sequence.rules.per_class:
        return None
    return sequence.class_names.get(category, str(category))


def metrics_by_class(scored: Iterable[tuple[Sequence, ClassCounts]]) -> dict[str, MetricValues]:
    """By class name, from each sequence's (count, 1) counts. A class without truth or output is left out."""
    counts_by_name: dict[str, list[FloatArray]] = defaultdict(list)
    for sequence, class_counts in scored:
        rules = sequence.rules
        for category, counts in class_counts.items():
            if name := class_name(sequence, category):
                counts_by_name[name].append(counts)
    metrics = {}
    for name, counts_by_sequence in counts_by_name.items():
        total = sum_over_sequences(np.stack(counts_by_sequence, SEQUENCE_AXIS))
        if total[[TP, FP, FN]].any():
            metrics[name] = compute_metrics(total, rules)
    return metrics
