"""The code that a run of a plug-in has loaded. Its counts hold only as long as all of that stays the same."""

import importlib.util
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict

from tracktune.core.content import digest, digest_files


class Source(BaseModel):
    """A piece of code that a plug-in has loaded, and its version. These fields are part of the store's format."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    kind: Literal["file", "distribution", "tracktune", "missing"]
    """A file of the user's, an installed distribution, a module of tracktune, or a module that was not found."""
    name: str = ""
    """Of the module or the distribution. It is empty for a file that was loaded by its path."""
    path: str = ""
    """Of a file. Below the plug-in's folder it is relative to that, so that the folder can move."""
    version: str = ""
    """A distribution's version, or a digest of code."""

    @property
    def key(self) -> tuple[bool, str]:
        """Equal for two versions of the same code, on any machine."""
        return self.kind == "distribution", self.name or self.path

    @property
    def title(self) -> str:
        """Its name in messages."""
        return self.path or self.name


Sources = frozenset[Source]


def in_order(sources: Iterable[Source]) -> tuple[Source, ...]:
    """Sorted, so that equal sets are written alike."""
    return tuple(sorted(sources, key=lambda source: (source.kind, source.name, source.path, source.version)))


def read_code(path: Path) -> str:
    """A Python file's text, decoded as an import would."""
    return importlib.util.decode_source(path.read_bytes())


def file_version(path: Path) -> str | None:
    """The `version` of a file as it is on disk now; None if it cannot be read."""
    try:
        if not path.is_file():
            return None
        return digest(read_code(path)) if path.suffix == ".py" else digest_files([path])
    except (OSError, SyntaxError, ValueError):
        return None
