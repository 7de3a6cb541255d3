"""Digests of content, which key every cache and every stored result."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tracktune import __version__

PACKAGE_ROOT = Path(__file__).parent.parent


def digest(*parts: object) -> str:
    """Parts are numeric arrays, bytes, or values whose repr says all about them."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            data: bytes | memoryview = np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
        else:
            data = part if isinstance(part, bytes) else repr(part).encode()
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:24]


def digest_files(paths: Iterable[Path]) -> str:
    def one(path: Path) -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    return digest(*map(one, paths))


@functools.cache
def digest_source(*packages: str) -> str:
    """The digest of the source of some of tracktune's own packages."""
    return digest_files(path for name in packages for path in sorted((PACKAGE_ROOT / name).rglob("*.py")))


def release() -> str:
    """Equal only for installations that run the very same code."""
    return f"{__version__} (code {digest_source('.')[:8]})"
