"""The store: the counts of every trial so far, a folder for each search, and the caches."""

import errno
import json
import re
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from tracktune.core.arrays import FloatArray
from tracktune.core.cache import store_cache, store_folder
from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.metrics.sweep.lanes import KeepSettings

FORMAT = 1
COMMIT_EVERY_SECONDS = 0.5
SCHEMA = """
CREATE TABLE IF NOT EXISTS keeps (id TEXT PRIMARY KEY, settings INTEGER NOT NULL, thresholds BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS counts (trial TEXT NOT NULL, keep TEXT NOT NULL, depth INTEGER NOT NULL, data BLOB NOT NULL);
CREATE UNIQUE INDEX IF NOT EXISTS counts_by_trial ON counts (trial, keep, depth);
"""


class Piece(NamedTuple):
    """The counts of one trial on one sequence, for one set of keep settings."""

    trial: str
    keep: str
    depth: int
    data: bytes


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:60] or "search"


class Store:
    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder, self.cache = store_folder(folder), store_cache(folder)
        self._marker = self.folder / "format.json"
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file. The store must be a folder.")
        if self._marker.is_file():
            check_format(json.loads(self._marker.read_text())["format"], self.folder)

    def create(self) -> None:
        if not self._marker.is_file():
            write_text(self._marker, json.dumps({"format": FORMAT}))

    def search_folders(self, name: str | None = None) -> list[Path]:
        return sorted((self.folder / "searches").glob(f"{slug(name)}-*" if name else "*"))

    def search_folder(self, name: str, identity: str) -> Path:
        return self.folder / "searches" / f"{slug(name)}-{identity[:12]}"

    @contextmanager
    def exclusive(self, folder: Path) -> Iterator[None]:
        """The system lets go of the lock when its process ends, however it ends."""
        lock = FileLock(self.folder / "locks" / f"{folder.name}.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise AlreadyRunning(
                f"The same search is already running on {self.folder}. Wait for it, or stop it."
            ) from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def counts(self) -> Iterator["CountStore"]:
        path = self.folder / "counts.db"
        try:
            with closing(sqlite3.connect(path, timeout=600)) as connection:
                counts = CountStore(connection)
                try:
                    yield counts
                finally:
                    counts.commit()
        except sqlite3.OperationalError as error:
            raise OSError(errno.ENOSPC if "full" in str(error) else errno.EIO, f"{path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{path}: {error}. Remove it: finished searches stay, unfinished ones start again."
            ) from error


class AlreadyRunning(InputError):
    pass


def check_format(found: int, place: object) -> None:
    if found > FORMAT:
        raise InputError(f"{place} has format {found}, and this tracktune reads up to {FORMAT}. Upgrade tracktune.")


class CountStore:
    """Pieces are only ever added, in transactions, so a search that is killed loses half a second of work."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._connection.executescript(SCHEMA)
        self._keeps: dict[str, FloatArray] = {}
        self._new_keeps: list[tuple[str, int, bytes]] = []
        self._new_pieces: list[Piece] = []
        self._committed = time.monotonic()

    def register(self, keep: KeepSettings) -> str:
        key = digest(keep.names, keep.values)
        if key not in self._keeps:
            self._keeps[key] = keep.values
            self._new_keeps.append((key, len(keep), keep.values.tobytes()))
        return key

    def keep_values(self, key: str) -> FloatArray:
        if key not in self._keeps:
            query = "SELECT settings, thresholds FROM keeps WHERE id = ?"
            settings, data = self._connection.execute(query, (key,)).fetchone()
            self._keeps[key] = np.frombuffer(data).reshape(settings, len(data) // (8 * settings))
        return self._keeps[key]

    def find(self, trials: list[str], depth: int) -> list[Piece]:
        query = "SELECT * FROM counts WHERE trial IN (SELECT value FROM json_each(?)) AND depth >= ?"
        return [Piece(*row) for row in self._connection.execute(query, (json.dumps(trials), int(depth)))]

    def add(self, pieces: list[Piece]) -> None:
        self._new_pieces += pieces
        self.commit_if_due()

    def commit_if_due(self) -> None:
        if time.monotonic() - self._committed > COMMIT_EVERY_SECONDS:
            self.commit()

    def commit(self) -> None:
        if self._new_pieces:
            with self._connection:
                self._connection.executemany("INSERT OR IGNORE INTO keeps VALUES (?, ?, ?)", self._new_keeps)
                self._connection.executemany("INSERT OR IGNORE INTO counts VALUES (?, ?, ?, ?)", self._new_pieces)
            self._new_keeps, self._new_pieces = [], []
        self._committed = time.monotonic()
