"""The counts of every trial so far, in SQLite. They let a search resume, and a wider one reuse its points."""

import errno
import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow

from tracktune.core import clock
from tracktune.core.arrays import FloatArray
from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.metrics.sweep.lanes import KeepSettings

COMMIT_EVERY_SECONDS = 0.5
LOCK_WAIT_SECONDS = 600
SCHEMA = """
CREATE TABLE IF NOT EXISTS keeps (id TEXT PRIMARY KEY, settings INTEGER NOT NULL, thresholds BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS counts (trial TEXT NOT NULL, keep TEXT NOT NULL, depth INTEGER NOT NULL, data BLOB NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS counts_by_trial ON counts (trial, keep, depth);
"""

_codec = pyarrow.Codec("zstd", compression_level=1)


def pack(counts: FloatArray) -> bytes:
    """One trial's (count, keep setting, threshold), as workers send it and the store keeps it."""
    packed: bytes = _codec.compress(np.ascontiguousarray(counts).data, asbytes=True)
    return packed


def unpack(packed: bytes, shape: tuple[int, int, int]) -> FloatArray:
    """The reverse of `pack`."""
    size = math.prod(shape) * np.dtype(np.float64).itemsize
    return np.frombuffer(_codec.decompress(packed, size), np.float64).reshape(shape)


class Piece(NamedTuple):
    """The counts of one trial on one sequence, for one set of keep settings."""

    trial: str
    """A digest of the code, the sequence and the trial's parameters."""
    keep: str
    """The key that `CountStore.register` gave the keep settings."""
    depth: int
    data: bytes


class CountStore:
    """Pieces are only ever added, in transactions, so a search that is killed loses half a second of work."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._connection.executescript(SCHEMA)
        self._keeps: dict[str, FloatArray] = {}
        self._new_keeps: list[tuple[str, int, bytes]] = []
        self._new_pieces: list[Piece] = []
        self._committed = clock.now()

    def register(self, keep: KeepSettings) -> str:
        """Store a set of keep settings, and return the key by which pieces refer to it."""
        key = digest(keep.names, keep.values)
        if key not in self._keeps:
            self._keeps[key] = keep.values
            self._new_keeps.append((key, len(keep), keep.values.tobytes()))
        return key

    def keep_values(self, key: str) -> FloatArray:
        """The (keep setting, parameter) values that a piece refers to."""
        if key not in self._keeps:
            query = "SELECT settings, thresholds FROM keeps WHERE id = ?"
            settings, data = self._connection.execute(query, (key,)).fetchone()
            values = np.frombuffer(data)
            self._keeps[key] = values.reshape(settings, len(values) // settings)
        return self._keeps[key]

    def find(self, trials: list[str], depth: int) -> list[Piece]:
        """The committed pieces of these trials that have at least this many counts."""
        query = "SELECT * FROM counts WHERE trial IN (SELECT value FROM json_each(?)) AND depth >= ?"
        return [Piece(*row) for row in self._connection.execute(query, (json.dumps(trials), int(depth)))]

    def add(self, pieces: list[Piece]) -> None:
        """They are written with the next commit."""
        self._new_pieces += pieces
        self.commit_if_due()

    def commit_if_due(self) -> None:
        """Commit, unless the last commit was only a moment ago."""
        if clock.now() - self._committed > COMMIT_EVERY_SECONDS:
            self.commit()

    def commit(self) -> None:
        """Write the new pieces in one transaction."""
        if self._new_pieces:
            with self._connection:
                self._connection.executemany("INSERT OR IGNORE INTO keeps VALUES (?, ?, ?)", self._new_keeps)
                self._connection.executemany("INSERT OR IGNORE INTO counts VALUES (?, ?, ?, ?)", self._new_pieces)
            self._new_keeps = []
            self._new_pieces = []
        self._committed = clock.now()


@contextmanager
def open_counts(path: Path) -> Iterator[CountStore]:
    """Open or make the database, and commit however the block ends."""
    try:
        with closing(sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS)) as connection:
            counts = CountStore(connection)
            try:
                yield counts
            finally:
                counts.commit()
    except sqlite3.OperationalError as error:
        raise OSError(errno.ENOSPC if "full" in str(error) else errno.EIO, f"{path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: {error}. Remove it: finished searches stay, unfinished ones start again.") from error
