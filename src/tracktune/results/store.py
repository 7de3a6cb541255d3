"""The store: the counts of every trial so far, a folder for each search, and the caches."""

import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from tracktune.core.cache import store_cache, store_folder
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.results.count_store import CountStore, open_counts

FORMAT = 1
"""The version of the store's layout. A store of every earlier version must open."""
DRAFT = "draft"
"""In a search's folder, where its files are written until it is complete."""
IDENTITY_LENGTH = 12
"""A search's folder has this much of its identity in its name."""


class AlreadyRunning(InputError):
    """Another process is running, or logging, this very search."""


class StatedFormat(BaseModel):
    """What format.json and search.json have in every format."""

    format: int = Field(ge=1, le=1_000_000)


def slug(name: str) -> str:
    """A name as part of a file's name."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:60] or "search"


def identity_in(folder: Path) -> str:
    """The start of the identity of the search in this folder."""
    return folder.name[-IDENTITY_LENGTH:]


def check_format(found: int, place: object) -> None:
    """Refuse what a later tracktune wrote."""
    if found > FORMAT:
        raise InputError(f"{place} has format {found}, and this tracktune reads up to {FORMAT}. Upgrade tracktune.")


class Store:
    """A store's folder. Opening one writes nothing."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = store_folder(folder)
        self.cache = store_cache(folder)
        self.searches_folder = self.folder / "searches"
        self._marker = self.folder / "format.json"
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file. The store must be a folder.")
        if self._marker.is_file():
            check_format(self._stated_format(), self.folder)

    def _stated_format(self) -> int:
        try:
            return StatedFormat.model_validate_json(self._marker.read_bytes()).format
        except ValidationError:
            raise InputError(
                f"{self._marker} is damaged. Delete it: nothing is lost, since each search states its format too."
            ) from None

    def create(self) -> None:
        """Make the folder a store, unless it is one."""
        if not self._marker.is_file():
            write_text(self._marker, json.dumps({"format": FORMAT}))

    def search_folders(self, name: str | None = None) -> list[Path]:
        """Of finished and unfinished searches; with a `name`, those that may be of that name."""
        pattern = f"{slug(name) if name else '*'}-{'[0-9a-f]' * IDENTITY_LENGTH}"
        return sorted(folder for folder in self.searches_folder.glob(pattern) if folder.is_dir())

    def search_folder(self, name: str, identity: str) -> Path:
        """Where the search of this name and identity belongs."""
        return self.searches_folder / f"{slug(name)}-{identity[:IDENTITY_LENGTH]}"

    @contextmanager
    def exclusive(self, folder: Path) -> Iterator[None]:
        """Hold a search's folder. The system lets go of the lock when its process ends, however it ends."""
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

    def is_running(self, folder: Path) -> bool:
        """Whether a process is running the search of this folder."""
        if not (folder / DRAFT).is_dir():
            return False
        try:
            with self.exclusive(folder):
                return False
        except AlreadyRunning:
            return True
        except OSError:  # the store is read-only
            return False

    def cache_files(self) -> list[Path]:
        """The files whose loss costs only time."""
        return [*self.folder.glob("counts.db"), *self.folder.glob("counts.db-journal"), *self.cache.files()]

    def counts(self) -> AbstractContextManager[CountStore]:
        """The counts of every trial so far. If the store is read-only or not there, new ones are kept in memory."""
        return open_counts(self.folder / "counts.db")
