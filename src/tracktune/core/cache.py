"""The disk cache of what was computed from pixels. Processes share it."""

import os
import zipfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracktune.core.arrays import AnyArray
from tracktune.core.files import replacing


@dataclass(frozen=True)
class Cache:
    """Named arrays under keys. A key is a digest of all that its arrays depend on, so none goes stale."""

    folder: Path | None = None
    """None keeps nothing."""

    def load(self, key: str) -> dict[str, AnyArray] | None:
        """The arrays saved under a key, or None if they are missing or fail their checksum."""
        if self.folder is None:
            return None
        try:
            with zipfile.ZipFile(self.folder / f"{key}.npz") as archive:
                if archive.testzip() is not None:
                    return None
                return {Path(name).stem: np.lib.format.read_array(archive.open(name)) for name in archive.namelist()}
        except (OSError, ValueError, EOFError, RuntimeError, zipfile.BadZipFile):
            return None

    def save(self, key: str, **arrays: Any) -> None:
        """Keep arrays under a key. Other processes see the whole entry or none of it."""
        if self.folder is not None:
            with replacing(self.folder / f"{key}.npz") as temporary:
                np.savez(temporary, **arrays)

    def lock(self, key: str) -> AbstractContextManager[object]:
        """Hold this while computing an entry, so that other workers wait for it and do not repeat the work."""
        if self.folder is None:
            return nullcontext()
        from filelock import FileLock  # slow to import

        return FileLock(self.folder / f"{key}.lock")


STORE_VARIABLE = "TRACKTUNE_STORE"


def store_folder(store: Path | str | None) -> Path:
    """The store's absolute path: the one given, else the environment's, else ./tracktune-store."""
    return Path(store or os.environ.get(STORE_VARIABLE) or "tracktune-store").expanduser().absolute()


def store_cache(store: Path | str | None) -> Cache:
    """The cache inside the store that `store_folder` names."""
    return Cache(store_folder(store) / "cache")
