"""Writes a study's counts and gathers its rows of the table."""

import contextlib
from pathlib import Path

import numpy as np
import pyarrow

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.metrics.counts import COUNT_NAMES, HOTA_ASSOCIATION, OVERLAP
from tracktune.metrics.formulas import METRICS, metric_names, sum_over_sequences
from tracktune.results.tables import objective_column
from tracktune.search.plan import Study
from tracktune.search.trial_loop import Block
from tracktune.spec.objective import Objective

GROUP_VALUES = 2_000_000


class StudyWriter:
    """Streams a study's counts to disk, and gathers its rows of the table."""

    def __init__(self, study: Study, objectives: tuple[Objective, ...], path: Path) -> None:
        self._study, self._objectives, self._path = study, objectives, path
        self._rules = study.workload.sequences[0].rules
        self._writer: pyarrow.parquet.ParquetWriter | None = None
        self._unwritten: list[tuple[AnyArray, FloatArray]] = []
        self._trials: dict[str, list[object]] = {name: [] for name in study.space.trial_axes}
        self._columns: dict[str, list[AnyArray]] = {"point": []}

    def add(self, block: Block) -> None:
        self.add_counts(block.points, block.counts)
        for name, values in self._trials.items():
            values += [getattr(trial, name) for trial in block.trials]
        total, columns = sum_over_sequences(block.counts), {"point": block.points}
        for name in metric_names(self._rules):
            if (metric := METRICS[name]).depth <= self._study.depth:
                columns[name] = metric(total).astype(np.int64 if metric.is_count else np.float64)
        for objective, found in zip(self._objectives, block.values, strict=True):
            columns.setdefault(objective_column(objective), found)
        for name, column in columns.items():
            self._columns.setdefault(name, []).append(column)

    def add_counts(self, points: AnyArray, counts: FloatArray) -> None:
        self._unwritten.append((points, counts[: self._study.depth]))
        if sum(each.size for _, each in self._unwritten) > GROUP_VALUES:
            self._write_group()

    def _write_group(self) -> None:
        points = np.concatenate([points for points, _ in self._unwritten])
        titles, thresholds = [title for _, title in self._study.workload.names], self._rules.thresholds
        repeat = max(1, len(thresholds))
        sequence = np.tile(np.repeat(np.arange(len(titles), dtype=np.int32), repeat), len(points))
        columns = {
            "point": np.repeat(points, len(titles) * repeat),
            "sequence": pyarrow.DictionaryArray.from_arrays(sequence, titles),
            **({"threshold": np.tile(thresholds, len(points) * len(titles))} if thresholds else {}),
        }
        for at, name in enumerate(COUNT_NAMES[: self._study.depth]):
            kind = np.float64 if at == OVERLAP or at >= HOTA_ASSOCIATION else np.int32
            columns[name] = np.concatenate(
                [each[at] for _, each in self._unwritten], dtype=kind, casting="unsafe"
            ).ravel()
        table, self._unwritten = pyarrow.table(columns), []
        if self._writer is None:
            self._writer = pyarrow.parquet.ParquetWriter(
                self._path, table.schema, compression="zstd", use_dictionary=["sequence"], write_statistics=False
            )
        self._writer.write_table(table, row_group_size=len(table))

    def close(self) -> None:
        if self._unwritten:
            self._write_group()
        if self._writer is not None:
            self._writer.close()

    def abandon(self) -> None:
        """Let go of the file without writing more: the disk may be full."""
        if self._writer is not None:
            with contextlib.suppress(OSError):
                self._writer.close()

    def table(self) -> pyarrow.Table:
        """In the order of the points' numbers."""
        if not self._columns["point"]:
            return pyarrow.table({"point": pyarrow.array([], pyarrow.int64())})
        study, space = self._study, self._study.space
        order = np.argsort(np.concatenate(self._columns["point"]))
        columns = {
            name: pyarrow.DictionaryArray.from_arrays(np.zeros(len(order), np.int32), [text]).cast(pyarrow.string())
            for name, text in (("label", study.label), ("detector", study.detector))
        }
        for name, field in space.kind.model_fields.items():
            if name in self._trials:
                columns[name] = pyarrow.array(self._trials[name]).take(order // space.points_per_trial)
            elif name in space.keep_axes:
                columns[name] = pyarrow.array([point[name] for point in space.keep_points]).take(
                    order % space.points_per_trial
                )
            else:
                columns[name] = pyarrow.repeat(space.pinned.get(name, field.default), len(order))
        while self._columns:
            name = next(iter(self._columns))
            columns[name] = np.concatenate(self._columns.pop(name))[order]
        return pyarrow.table(columns)
