"""`store`: lists and removes a store's searches, and clears its caches."""

import contextlib
import math
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.files import user_cache
from tracktune.mlflow_log.removal import forget_search, remove_links
from tracktune.results.search_result import RECORD, SearchResult
from tracktune.results.store import AlreadyRunning, Store, identity_in

State = Literal["finished", "running", "unfinished", "damaged"]


@dataclass(frozen=True, kw_only=True)
class StoredSearch:
    """One search in a store."""

    id: str
    """The name of its folder. Searches of one name have different ids."""
    name: str
    """Without a record to give it, the part of the id that was made from it."""
    state: State
    """`finished`, `running`, `unfinished` or `damaged`."""
    finished: float | None
    """In seconds since 1970."""
    points: int | None
    """How many were scored, if it has finished."""
    size: int
    """Of its folder, in bytes."""


@dataclass(frozen=True, kw_only=True)
class StoreContents:
    """What `list_store` returns."""

    folder: Path
    """The store's."""
    searches: list[StoredSearch]
    """The finished ones, oldest first, and then the others."""
    cache_size: int
    """The bytes that `clean_store` frees."""
    size: int
    """Of the whole store, in bytes."""


def list_store(store: Path | str | None = None) -> StoreContents:
    """Say what a store holds.

    Args:
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.

    Returns:
        Its searches, and the room that they and the caches take.

    Raises:
        InputError: There is no such folder.

    Example:
        >>> [search.id for search in tracktune.list_store().searches]
        ['street-3ca5e4543c61']
    """
    opened = _existing_store(store)
    return StoreContents(
        folder=opened.folder,
        searches=_searches(opened),
        cache_size=_size(opened.cache_files()),
        size=_size(opened.folder.rglob("*")),
    )


def remove_search(search: str, *, all_of_name: bool = False, store: Path | str | None = None) -> list[StoredSearch]:
    """Remove a search for good, with its runs in the store's own MLflow. Registered models and servers keep theirs.

    Args:
        search: Its id, or its name if no other search has that.
        all_of_name: Remove every search of that name.
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.

    Returns:
        What was removed.

    Raises:
        InputError: There is no such search, the name is that of several, or one of them is running.

    Example:
        >>> tracktune.remove_search("street-3ca5e4543c61")
    """
    opened = _existing_store(store)
    chosen = _choose(opened, search)
    if len(chosen) > 1 and not all_of_name:
        ids = listing(stored.id for stored in chosen)
        raise InputError(f"{len(chosen)} searches are called {search}: {ids}. Name one by its id, or give --all.")
    folders = [opened.searches_folder / stored.id for stored in chosen]
    with _holding(opened, folders):
        for folder in folders:
            forget_search(opened, identity_in(folder))
            remove_links(opened, folder)
            (folder / RECORD).unlink(missing_ok=True)  # first, so that half a search never counts as finished
            shutil.rmtree(folder)
    return chosen


def clean_store(store: Path | str | None = None, *, user_cache_too: bool = False) -> int:
    """Clear a store's caches: the counts for resuming, and what was computed from pixels. Searches stay whole.

    Args:
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.
        user_cache_too: Also clear tracktune's folder in the user's cache, which has the compiled code.

    Returns:
        How many bytes were freed.

    Raises:
        InputError: There is no such folder, or a search is running in it.

    Example:
        >>> freed = tracktune.clean_store()
    """
    opened = _existing_store(store)
    with _holding(opened, opened.search_folders()):
        files = opened.cache_files()
        freed = _size(files)
        for path in files:
            path.unlink(missing_ok=True)
    if user_cache_too and user_cache().is_dir():
        freed += _size(user_cache().rglob("*"))
        shutil.rmtree(user_cache())
    return freed


def _existing_store(folder: Path | str | None) -> Store:
    store = Store(folder)
    if not store.folder.is_dir():
        raise InputError(f"There is no store in {store.folder}. Name yours with --store.")
    return store


def _searches(store: Store) -> list[StoredSearch]:
    searches = [_describe(store, folder) for folder in store.search_folders()]
    return sorted(searches, key=lambda search: search.finished or math.inf)


def _describe(store: Store, folder: Path) -> StoredSearch:
    state: State = "unfinished"
    result = None
    if (folder / RECORD).is_file():
        try:
            result = SearchResult.load(folder)
            result.check_tables()
            state = "finished"
        except InputError:
            state = "damaged"
    return StoredSearch(
        id=folder.name,
        name=result.record.name if result else folder.name.rpartition("-")[0],
        state="running" if store.is_running(folder) else state,
        finished=result.record.finished if result else None,
        points=result.points if result else None,
        size=_size(folder.rglob("*")),
    )


def _choose(store: Store, wanted: str) -> list[StoredSearch]:
    searches = _searches(store)
    by_id = [search for search in searches if search.id == wanted]
    chosen = by_id or [search for search in searches if search.name == wanted]
    if not chosen:
        hint = suggest(wanted, [search.name for search in searches]) if searches else "It has none at all."
        raise InputError(f"{store.folder} has no search {wanted}. {hint}")
    return chosen


@contextmanager
def _holding(store: Store, folders: list[Path]) -> Iterator[None]:
    """A block in which none of these searches runs."""
    with ExitStack() as locks:
        for folder in folders:
            try:
                locks.enter_context(store.exclusive(folder))
            except AlreadyRunning:
                raise InputError(f"The search {folder.name} is running. Wait for it, or stop it.") from None
        yield


def _size(paths: Iterable[Path]) -> int:
    """The bytes in these files. One with several names counts once."""
    sizes = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError):  # a running search replaces its files
            status = path.lstat()
            if stat.S_ISREG(status.st_mode):
                sizes[status.st_dev, status.st_ino] = status.st_size
    return sum(sizes.values())
