"""The counts of every trial so far, in SQLite. They let a search resume, and a wider one reuse its points."""

import contextlib
import errno
import json
import math
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow

from tracktune.core import clock
from tracktune.core.arrays import FloatArray
from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.core.files import is_writable
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.trackers.plugins.sources import Source, Sources, in_order

COMMIT_EVERY_SECONDS = 0.5
LOCK_WAIT_SECONDS = 600
SCHEMA = """
CREATE TABLE IF NOT EXISTS pieces (trial TEXT, keep TEXT, sources TEXT, depth INTEGER, data BLOB, checksum TEXT);
CREATE INDEX IF NOT EXISTS pieces_by_trial ON pieces (trial);
CREATE TABLE IF NOT EXISTS parts (key TEXT, data BLOB);
CREATE INDEX IF NOT EXISTS parts_by_key ON parts (key);
"""
"""A part is what many pieces share: keep settings, or a list of sources. Its key is its digest, and so its checksum.

No key is unique, so that a damaged row never stands in the way of a sound one.
"""
KEEP_SIZE_BYTES = 8
"""Stored keep settings begin with their number."""

_codec = pyarrow.Codec("zstd", compression_level=1)


def pack(counts: FloatArray) -> bytes:
    """One trial's (count, keep setting, threshold), as workers send it and the store keeps it."""
    packed: bytes = _codec.compress(np.ascontiguousarray(counts).data, asbytes=True)
    return packed


def unpack(packed: bytes, shape: tuple[int, ...]) -> FloatArray:
    """The reverse of `pack`."""
    size = math.prod(shape) * np.dtype(np.float64).itemsize
    return np.frombuffer(_codec.decompress(packed, size), np.float64).reshape(shape)


class Piece(NamedTuple):
    """The counts of one trial on one sequence, for one set of keep settings."""

    trial: str
    """A digest of the code, the sequence and the trial's parameters."""
    keep: str
    """The key that `CountStore.register_keep` gave the keep settings."""
    sources: str
    """The key that `CountStore.register_sources` gave the code that a plug-in had loaded."""
    depth: int
    data: bytes


class CountStore:
    """Pieces are added in transactions, so a search that is killed loses half a second of work.

    Args:
        connection: The database to read and write.
        read_only: Another, in which pieces are also looked for.
    """

    def __init__(self, connection: sqlite3.Connection, read_only: sqlite3.Connection | None = None) -> None:
        connection.executescript(SCHEMA)
        self._connection = connection
        self._readers = [connection, read_only] if read_only else [connection]
        for reader in self._readers:
            reader.text_factory = lambda text: text.decode(errors="replace")  # damaged text need not be UTF-8
        self._parts: dict[str, bytes] = {}
        self._sources: dict[str, Sources] = {}
        self._new_parts: list[tuple[str, bytes]] = []
        self._new_pieces: list[Piece] = []
        self._committed = clock.now()

    def register_keep(self, keep: KeepSettings) -> str:
        """Store a set of keep settings, and return the key by which pieces refer to it."""
        return self._register(len(keep).to_bytes(KEEP_SIZE_BYTES, "little") + keep.values.tobytes())

    def keep_values(self, key: str) -> FloatArray:
        """The (keep setting, parameter) values that a piece refers to."""
        settings = int.from_bytes(self._parts[key][:KEEP_SIZE_BYTES], "little")
        values = np.frombuffer(self._parts[key], offset=KEEP_SIZE_BYTES)
        return values.reshape(settings, len(values) // settings)

    def register_sources(self, sources: Sources) -> str:
        """Store a list of code, and return the key by which pieces refer to it."""
        return self._register(json.dumps([dict(source) for source in in_order(sources)]).encode())

    def sources(self, key: str) -> Sources:
        """The code that a piece refers to."""
        if key not in self._sources:
            self._sources[key] = frozenset(Source(**fields) for fields in json.loads(self._parts[key]))
        return self._sources[key]

    def find(self, trials: list[str], depth: int) -> list[Piece]:
        """The committed, undamaged pieces of these trials that have at least this many counts."""
        query = "SELECT rowid, * FROM pieces WHERE trial IN (SELECT value FROM json_each(?))"
        wanted = set(trials)
        pieces = []
        for reader in self._readers:
            for row, *fields, checksum in reader.execute(query, (json.dumps(trials),)).fetchall():
                piece = Piece(*fields)
                if checksum != digest(*piece) or not self._has_part(piece.keep) or not self._has_part(piece.sources):
                    _discard(reader, "pieces", row)
                elif piece.trial in wanted and piece.depth >= depth:
                    pieces.append(piece)
        return pieces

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
            rows = [(*piece, digest(*piece)) for piece in self._new_pieces]
            with self._connection:
                self._connection.executemany("INSERT INTO parts VALUES (?, ?)", self._new_parts)
                self._connection.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?)", rows)
            self._new_parts = []
            self._new_pieces = []
        self._committed = clock.now()

    def _register(self, data: bytes) -> str:
        key = digest(data)
        if not self._has_part(key):
            self._parts[key] = data
            self._new_parts.append((key, data))
        return key

    def _has_part(self, key: str) -> bool:
        if key not in self._parts:
            for reader in self._readers:
                for row, data in reader.execute("SELECT rowid, data FROM parts WHERE key = ?", (key,)).fetchall():
                    if digest(data) == key:
                        self._parts[key] = data
                    else:
                        _discard(reader, "parts", row)
        return key in self._parts


def _discard(connection: sqlite3.Connection, table: str, row: int) -> None:
    """Delete a damaged row. If the database is read-only, or the damage is in its key, it stays and is never used."""
    with contextlib.suppress(sqlite3.DatabaseError), connection:
        connection.execute(f"DELETE FROM {table} WHERE rowid = ?", (row,))


@contextmanager
def open_counts(path: Path) -> Iterator[CountStore]:
    """Open or make the database, and commit however the block ends. If it cannot be written, memory stands in."""
    try:
        with ExitStack() as stack:
            if path.parent.is_dir() and is_writable(path.parent) and is_writable(path):
                counts = CountStore(stack.enter_context(closing(sqlite3.connect(path, timeout=LOCK_WAIT_SECONDS))))
            else:
                memory = stack.enter_context(closing(sqlite3.connect(":memory:")))
                counts = CountStore(memory, read_only=_open_to_read(path, stack))
            stack.callback(counts.commit)
            yield counts
    except sqlite3.DatabaseError as error:
        # SQLITE_ERROR is what comes of a damaged name of a table or a column.
        if isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode != sqlite3.SQLITE_ERROR:
            raise OSError(errno.ENOSPC if "full" in str(error) else errno.EIO, f"{path}: {error}") from error
        raise InputError(f"{path}: {error}. Remove it: finished searches stay, unfinished ones start again.") from error


def _open_to_read(path: Path, stack: ExitStack) -> sqlite3.Connection | None:
    """None if there is no database, or none with these tables."""
    try:
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", timeout=LOCK_WAIT_SECONDS, uri=True)
        stack.callback(connection.close)
        connection.execute("SELECT * FROM pieces, parts LIMIT 0")
    except sqlite3.DatabaseError:
        return None
    return connection
