"""The store: the counts of every trial so far, a folder for each search, and the caches."""

import json
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from tracktune.core.cache import store_cache, store_folder
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.results.count_store import CountStore, open_counts

FORMAT = 1
"""The version of the store's layout. A store of every earlier version must open."""


class AlreadyRunning(InputError):
    """Another process is running, or logging, this very search."""


def slug(name: str) -> str:
    """A name as part of a file's name."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:60] or "search"


def check_format(found: int, place: object) -> None:
    """Refuse what a later tracktune wrote."""
    if found > FORMAT:
        raise InputError(f"{place} has format {found}, and this tracktune reads up to {FORMAT}. Upgrade tracktune.")


class Store:
    """A store's folder. Opening one writes nothing."""

    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = store_folder(folder)
        self.cache = store_cache(folder)
        self._marker = self.folder / "format.json"
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file. The store must be a folder.")
        if self._marker.is_file():
            check_format(json.loads(self._marker.read_text())["format"], self.folder)

    def create(self) -> None:
        """Make the folder a store, unless it is one."""
        if not self._marker.is_file():
            write_text(self._marker, json.dumps({"format": FORMAT}))

    def search_folders(self, name: str | None = None) -> list[Path]:
        """Of finished and unfinished searches; with a `name`, those that may be of that name."""
        return sorted((self.folder / "searches").glob(f"{slug(name)}-*" if name else "*"))

    def search_folder(self, name: str, identity: str) -> Path:
        """Where the search of this name and identity belongs."""
        return self.folder / "searches" / f"{slug(name)}-{identity[:12]}"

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

    def counts(self) -> AbstractContextManager[CountStore]:
        """The counts of every trial so far."""
        return open_counts(self.folder / "counts.db")
