"""The disk cache of what was computed from pixels. Processes share it."""

import os
import re
import zipfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tracktune.core.arrays import AnyArray
from tracktune.core.files import is_writable, replacing

STORE_VARIABLE = "TRACKTUNE_STORE"
ENTRY_NAME = re.compile(r"[a-z-]+-[0-9a-f]{24}\.(npz|lock)")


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
        """Keep arrays under a key, if the folder can be written. Other processes see the whole entry or none of it."""
        if self.folder is not None and is_writable(self.folder):
            with replacing(self.folder / f"{key}.npz") as temporary:
                np.savez(temporary, **arrays)

    def lock(self, key: str) -> AbstractContextManager[object]:
        """Hold this while computing an entry, so that other workers wait for it and do not repeat the work."""
        if self.folder is None or not is_writable(self.folder):
            return nullcontext()
        from filelock import FileLock  # slow to import

        return FileLock(self.folder / f"{key}.lock")

    def files(self) -> list[Path]:
        """Its entries and their locks. A file of any other name is not ours."""
        return [path for path in self.folder.glob("*") if ENTRY_NAME.fullmatch(path.name)] if self.folder else []


def store_folder(store: Path | str | None) -> Path:
    """The store's absolute path: the one given, else the environment's, else ./tracktune-store."""
    return Path(store or os.environ.get(STORE_VARIABLE) or "tracktune-store").expanduser().absolute()


def store_cache(store: Path | str | None) -> Cache:
    """The cache inside the store that `store_folder` names."""
    return Cache(store_folder(store) / "cache")
