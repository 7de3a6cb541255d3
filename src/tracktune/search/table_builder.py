"""Gathers a study's rows of the table as its points are scored."""

from collections import defaultdict

import numpy as np
import pyarrow

from tracktune.core.arrays import AnyArray
from tracktune.metrics.formulas import METRICS, metric_names, sum_over_sequences
from tracktune.results.tables import objective_column
from tracktune.search.study import Study
from tracktune.search.trial_loop import Chunk
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Value


class TableBuilder:
    """Keeps each point's metrics, and each trial's parameters only once."""

    def __init__(self, study: Study, objectives: tuple[Objective, ...]) -> None:
        self._study = study
        self._objectives = objectives
        self._metrics = [name for name in metric_names(study.workload.rules) if METRICS[name].depth <= study.depth]
        self._trial_values: dict[str, list[Value]] = {name: [] for name in study.space.trial_axes}
        self._chunks: dict[str, list[AnyArray]] = defaultdict(list)
        """For each column of results, its values in each chunk."""

    def add(self, chunk: Chunk) -> None:
        """Take some scored points."""
        for name, values in self._trial_values.items():
            values += [getattr(trial, name) for trial in chunk.trials]
        total = sum_over_sequences(chunk.counts)
        columns = {"point": chunk.points}
        for name in self._metrics:
            metric = METRICS[name]
            columns[name] = metric(total).astype(np.int64 if metric.is_count else np.float64)
        for objective, objective_values in zip(self._objectives, chunk.values, strict=True):
            columns.setdefault(objective_column(objective), objective_values)
        for name, column in columns.items():
            self._chunks[name].append(column)

    def build(self) -> pyarrow.Table:
        """The rows in the order of the points' numbers. It can be called once: chunks are let go to save memory."""
        if not self._chunks:
            return pyarrow.table({"point": pyarrow.array([], pyarrow.int64())})
        order = np.argsort(np.concatenate(self._chunks["point"]))
        columns = {
            "label": pyarrow.repeat(self._study.label, len(order)),
            "detector": pyarrow.repeat(self._study.detector, len(order)),
        }
        for name in self._study.space.kind.model_fields:
            columns[name] = self._parameter_column(name, order)
        for name in list(self._chunks):
            columns[name] = np.concatenate(self._chunks.pop(name))[order]
        return pyarrow.table(columns)

    def _parameter_column(self, name: str, order: AnyArray) -> pyarrow.Array:
        """`order` has each row's place among the points as they came: trial by trial, each with every keep setting."""
        space = self._study.space
        if name in space.trial_axes:
            return pyarrow.array(self._trial_values[name]).take(order // space.points_per_trial)
        if name in space.keep_axes:
            return pyarrow.array([point[name] for point in space.keep_points]).take(order % space.points_per_trial)
        return pyarrow.repeat(space.pinned.get(name, space.kind.model_fields[name].default), len(order))
