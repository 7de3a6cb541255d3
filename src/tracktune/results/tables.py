"""The table of a search: a row for each point, with its parameters and its metrics."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.compute
import pyarrow.parquet

from tracktune.core.arrays import AnyArray
from tracktune.metrics.formulas import METRICS
from tracktune.results.damage import reading_parquet
from tracktune.results.record import StudyRecord
from tracktune.spec.objective import Objective
from tracktune.trackers.params import Value, Values

OBJECTIVE_PREFIX = "objective: "


def objective_column(objective: Objective) -> str:
    """The column that has an objective's values. A plain metric needs none of its own."""
    is_plain = objective.over == "pooled" and not objective.exclude
    return objective.metric if is_plain else f"{OBJECTIVE_PREFIX}{objective.title}"


def write_table(path: Path, tables: list[pyarrow.Table]) -> None:
    """Write the studies' rows as one table: the settings first, and then the results."""
    mixed = _columns_of_mixed_types(tables)
    table = pyarrow.concat_tables([_as_text(table, mixed) for table in tables], promote_options="permissive")
    settings = [name for name in table.column_names if not _is_result(name)]
    results = [name for name in table.column_names if _is_result(name)]
    pyarrow.parquet.write_table(table.select(settings + results), path, compression="zstd", use_dictionary=settings)


def _is_result(column: str) -> bool:
    return column in METRICS or column == "point" or column.startswith(OBJECTIVE_PREFIX)


def _columns_of_mixed_types(tables: list[pyarrow.Table]) -> set[str]:
    """Such as a parameter that is text for one tracker and a number for another."""
    kinds: dict[str, set[str]] = defaultdict(set)
    for table in tables:
        for column in table.schema:
            if pyarrow.types.is_integer(column.type) or pyarrow.types.is_floating(column.type):
                kinds[column.name].add("number")
            elif not pyarrow.types.is_null(column.type):
                kinds[column.name].add(str(column.type))
    return {name for name in kinds if len(kinds[name]) > 1}


def _as_text(table: pyarrow.Table, names: set[str]) -> pyarrow.Table:
    columns = [column.with_type(pyarrow.string()) if column.name in names else column for column in table.schema]
    return table.cast(pyarrow.schema(columns))


def read_rows(path: Path, label: str, detector: str, columns: list[str] | None = None) -> pyarrow.Table:
    """One study's rows of the table, in the order of its points."""
    of_study = [("label", "==", label), ("detector", "==", detector)]
    with reading_parquet(path):
        return pyarrow.parquet.read_table(path, columns=columns, filters=of_study)


def params_of(table: pyarrow.Table, point: int, study: StudyRecord) -> Values:
    """The parameters of a point, from its study's rows."""
    position = int(np.searchsorted(table["point"].to_numpy(), point))
    (row,) = table.slice(position, 1).select(list(study.defaults)).to_pylist()
    return {name: _narrowed(value, study.kind_of(name)) for name, value in row.items()}


def _narrowed(value: Any, kind: type[Any]) -> Any:
    """A column that trackers share may have been widened to fit them all."""
    if value is None or type(value) is kind:
        return value
    return kind(json.loads(value) if isinstance(value, str) else value)


def value_codes(column: pyarrow.ChunkedArray) -> tuple[AnyArray, list[Value]]:
    """Each row's place among the column's distinct values, and those values, sorted with None last."""
    distinct = pyarrow.compute.unique(column).sort()
    return pyarrow.compute.index_in(column, distinct).to_numpy(), distinct.to_pylist()
