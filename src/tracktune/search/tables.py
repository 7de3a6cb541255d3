"""The two Parquet files of a search: figures for each point, and counts for each point and sequence."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.metrics.counts import COUNT_NAMES, HOTA_ASSOCIATION, OVERLAP, Depth
from tracktune.metrics.figures import METRICS, add_up, metric_names
from tracktune.search.campaign import Block
from tracktune.search.objective import Objective
from tracktune.search.plan import Study
from tracktune.search.record import StudyRecord
from tracktune.trackers.params import Values

BASELINE = -1
"""The point number of the defaults in a counts file. References follow from -2 downwards."""
GROUP_VALUES = 2_000_000


def objective_column(objective: Objective) -> str:
    is_plain = objective.over == "pooled" and not objective.exclude
    return objective.metric if is_plain else f"objective: {objective.title}"


class StudyWriter:
    """Streams a study's counts to disk, and gathers its rows of the table."""

    def __init__(self, study: Study, objectives: tuple[Objective, ...], path: Path) -> None:
        self._study, self._objectives, self._path = study, objectives, path
        self._rules = study.testbed.sequences[0].rules
        self._writer: pyarrow.parquet.ParquetWriter | None = None
        self._unwritten: list[tuple[AnyArray, FloatArray]] = []
        self._trials: dict[str, list[object]] = {name: [] for name in study.space.trial_axes}
        self._columns: dict[str, list[AnyArray]] = {"point": []}

    def add(self, block: Block) -> None:
        self.add_counts(block.points, block.counts)
        for name, values in self._trials.items():
            values += [getattr(trial, name) for trial in block.trials]
        total, columns = add_up(block.counts, -2), {"point": block.points}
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
        titles, thresholds = [title for _, title in self._study.testbed.names], self._rules.thresholds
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


def write_table(path: Path, tables: list[pyarrow.Table]) -> None:
    """A parameter that is text for one tracker and a number for another becomes text."""
    kinds: dict[str, set[str]] = {}
    for field in (field for table in tables for field in table.schema if not pyarrow.types.is_null(field.type)):
        kinds.setdefault(field.name, set()).add(str(field.type).replace("int64", "double"))
    schemas = [
        pyarrow.schema(
            field.with_type(pyarrow.string()) if len(kinds.get(field.name, ())) > 1 else field for field in table.schema
        )
        for table in tables
    ]
    table = pyarrow.concat_tables(map(pyarrow.Table.cast, tables, schemas), promote_options="permissive")
    is_figure = {
        name: name in METRICS or name == "point" or name.startswith("objective: ") for name in table.column_names
    }
    names = sorted(table.column_names, key=is_figure.__getitem__)
    settings = [name for name in names if not is_figure[name]]
    pyarrow.parquet.write_table(table.select(names), path, compression="zstd", use_dictionary=settings)


def read_rows(path: Path, label: str, detector: str, columns: list[str] | None = None) -> pyarrow.Table:
    """One study's rows of the table."""
    return pyarrow.parquet.read_table(
        path, columns=columns, filters=[("label", "==", label), ("detector", "==", detector)]
    )


def params_of(table: pyarrow.Table, point: int, study: StudyRecord) -> Values:
    row = table.slice(int(np.searchsorted(table["point"].to_numpy(), point)), 1).select(list(study.defaults))
    return {name: _narrowed(value, study.kind_of(name)) for name, value in row.to_pylist()[0].items()}


def _narrowed(value: Any, kind: type[Any]) -> Any:
    """A column that trackers share may have been widened to fit them all."""
    if value is None or type(value) is kind:
        return value
    return kind(json.loads(value) if isinstance(value, str) else value)


def read_counts(path: Path, sequences: int, thresholds: int, depth: Depth) -> Iterator[tuple[AnyArray, FloatArray]]:
    """Blocks of point numbers with their (count, point, sequence, threshold)."""
    with pyarrow.parquet.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            table = file.read_row_group(group, columns=["point", *COUNT_NAMES[:depth]])
            counts = np.empty((depth, len(table)))
            for row, name in zip(counts, COUNT_NAMES, strict=False):
                row[:] = table[name].to_numpy()
            yield table["point"].to_numpy()[:: sequences * thresholds], counts.reshape(depth, -1, sequences, thresholds)
