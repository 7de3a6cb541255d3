"""A study's counts as Parquet: a row for each point, sequence and threshold, and a column for each count.

Any objective can be ranked from this file later, without the data.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.rules import Rules
from tracktune.metrics.counts import COUNT_NAMES, HOTA_ASSOCIATION, OVERLAP, Depth
from tracktune.results.damage import reading_parquet

BASELINE = -1
"""The point number of the defaults. References follow from -2 downwards."""
GROUP_VALUES = 2_000_000
"""About this many counts make a row group, which is what is written and read at a time."""


def reference_point(reference: int) -> int:
    """The point number of a study's reference, counted from 0."""
    return BASELINE - 1 - reference


def blocks_file_name(counts_file: str) -> str:
    """The name of the file beside a counts file that has the same columns for each block of time."""
    return counts_file.replace("counts", "blocks")


class CountsWriter:
    """Streams counts to disk, in whatever order the points come."""

    def __init__(self, path: Path, titles: list[str], rules: Rules, depth: Depth) -> None:
        self._path = path
        self._titles = titles
        self._rules = rules
        self._depth = depth
        self._writer: pyarrow.parquet.ParquetWriter | None = None
        self._points: list[AnyArray] = []
        self._counts: list[FloatArray] = []

    def add(self, points: AnyArray, counts: FloatArray) -> None:
        """Take the numbers of some points, with their (count, point, sequence, threshold)."""
        self._points.append(points)
        self._counts.append(counts[: self._depth])
        if sum(block.size for block in self._counts) > GROUP_VALUES:
            self._write_group()

    def close(self) -> None:
        """Finish the file. If nothing was added, there is none."""
        if self._points:
            self._write_group()
        if self._writer is not None:
            self._writer.close()

    def abandon(self) -> None:
        """Let go of the file without writing more: the disk may be full."""
        if self._writer is not None:
            with contextlib.suppress(OSError):
                self._writer.close()

    def _write_group(self) -> None:
        columns = self._key_columns(np.concatenate(self._points))
        for count, name in enumerate(COUNT_NAMES[: self._depth]):
            is_fraction = count == OVERLAP or count >= HOTA_ASSOCIATION
            blocks = [block[count] for block in self._counts]
            values = np.concatenate(blocks, dtype=np.float64 if is_fraction else np.int32, casting="unsafe")
            columns[name] = values.ravel()
        self._points = []
        self._counts = []
        group = pyarrow.table(columns)
        if self._writer is None:
            self._writer = pyarrow.parquet.ParquetWriter(
                self._path, group.schema, compression="zstd", use_dictionary=["sequence"], write_statistics=False
            )
        self._writer.write_table(group, row_group_size=len(group))

    def _key_columns(self, points: AnyArray) -> dict[str, Any]:
        sequences_of_point = np.repeat(np.arange(len(self._titles), dtype=np.int32), self._rules.threshold_count)
        columns = {
            "point": np.repeat(points, len(sequences_of_point)),
            "sequence": pyarrow.DictionaryArray.from_arrays(np.tile(sequences_of_point, len(points)), self._titles),
        }
        if self._rules.thresholds:
            columns["threshold"] = np.tile(self._rules.thresholds, len(points) * len(self._titles))
        return columns


def read_counts(path: Path, sequences: int, thresholds: int, depth: Depth) -> Iterator[tuple[AnyArray, FloatArray]]:
    """Groups of point numbers with their (count, point, sequence, threshold)."""
    names = COUNT_NAMES[:depth]
    with reading_parquet(path), pyarrow.parquet.ParquetFile(path) as file:
        for number in range(file.num_row_groups):
            group = file.read_row_group(number, columns=["point", *names])
            counts = np.empty((depth, len(group)))
            for count, name in enumerate(names):
                counts[count] = group[name].to_numpy()
            points = group["point"].to_numpy()[:: sequences * thresholds]
            yield points, counts.reshape(depth, len(points), sequences, thresholds)
