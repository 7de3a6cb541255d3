"""The two Parquet files of a search: figures for each point, and counts for each point and sequence."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.metrics.counts import COUNT_NAMES, Depth
from tracktune.metrics.formulas import METRICS
from tracktune.results.record import StudyRecord
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Values

BASELINE = -1
"""The point number of the defaults in a counts file. References follow from -2 downwards."""


def objective_column(objective: Objective) -> str:
    is_plain = objective.over == "pooled" and not objective.exclude
    return objective.metric if is_plain else f"objective: {objective.title}"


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
