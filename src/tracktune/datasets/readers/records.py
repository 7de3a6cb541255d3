"""Turns a list of JSON objects into columns."""

from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray, ints
from tracktune.datasets.readers.sheet import Column, Words

BOX_OBJECTS = ("box", "bbox")
"""Keys under which a box may stand as an object of its own, as in Ultralytics' `to_json`."""
BOX_LISTS = {
    "xyxy": ("x1", "y1", "x2", "y2"),
    "ltrb": ("x1", "y1", "x2", "y2"),
    "ltwh": ("left", "top", "width", "height"),
    "tlwh": ("left", "top", "width", "height"),
}
"""Keys that say what their list of four numbers is. `bbox` and `xywh` do not."""


class JsonColumn(Column):
    """The values of one key. They are gathered only if the column is read."""

    def __init__(self, records: list[dict[str, Any]], key: str, part: str | int | None = None) -> None:
        self._records = records
        self._key = key
        self._part = part

    @cached_property
    def _values(self) -> list[Any]:
        values = [record.get(self._key) for record in self._records]
        if isinstance(self._part, str):
            return [value.get(self._part) if isinstance(value, dict) else None for value in values]
        if isinstance(self._part, int):
            return [value[self._part] if isinstance(value, list) and len(value) == 4 else None for value in values]
        return values

    @cached_property
    def words(self) -> Words:
        positions: dict[str, int] = {}
        texts = ("" if value is None else str(value).strip() for value in self._values)
        index = [positions.setdefault(text, len(positions)) for text in texts]
        return Words(list(positions), ints(index))

    def of_rows(self, rows: AnyArray) -> "JsonColumn":
        return JsonColumn([self._records[row] for row in rows.tolist()], self._key, self._part)

    def _plain_numbers(self) -> FloatArray | None:
        try:
            numbers = np.array(self._values, np.float64)
        except (ValueError, TypeError, OverflowError):
            return None
        return numbers if numbers.ndim == 1 else None


def columns_of_records(records: list[dict[str, Any]]) -> dict[str, Column]:
    """A column for each key, in the order in which the keys first appear."""
    columns: dict[str, Column] = {}
    for key in dict.fromkeys(chain.from_iterable(records)):
        first_value = records[0].get(key)
        if key in BOX_OBJECTS and isinstance(first_value, dict):
            columns |= {f"{key}.{part}": JsonColumn(records, key, part) for part in first_value}
        elif key in BOX_LISTS:
            columns |= {f"box.{name}": JsonColumn(records, key, part) for part, name in enumerate(BOX_LISTS[key])}
        else:
            columns[key] = JsonColumn(records, key)
    return columns
