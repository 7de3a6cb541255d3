"""Digests of content, which key every cache and every stored result."""

import functools
import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tracktune import __version__

PACKAGE_ROOT = Path(__file__).parent.parent


def digest(*parts: object) -> str:
    """24 hex digits of the SHA-256 of numeric arrays, bytes, or values whose repr says all about them."""
    hasher = hashlib.sha256()
    for part in parts:
        data = _as_bytes(part)
        # With the lengths, ("ab", "c") differs from ("a", "bc").
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:24]


def _as_bytes(part: object) -> bytes | memoryview:
    if isinstance(part, np.ndarray):
        return np.ascontiguousarray(part).reshape(-1).view(np.uint8).data
    if isinstance(part, bytes):
        return part
    return repr(part).encode()


def digest_files(paths: Iterable[Path]) -> str:
    """The digest of the files' contents, in this order. Their names and dates play no part."""
    return digest(*map(_hash_file, paths))


def _hash_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@functools.cache
def digest_source(*packages: str) -> str:
    """The digest of the source of some of tracktune's own packages, such as "trackers/viou".

    Raises:
        LookupError: A package has no source. Its digest would be a constant, which invalidates no cache.
    """
    files: list[Path] = []
    for package in packages:
        sources = sorted((PACKAGE_ROOT / package).rglob("*.py"))
        if not sources:
            raise LookupError(f"{PACKAGE_ROOT / package} has no Python files to digest. Has it moved?")
        files += sources
    return digest_files(files)


def release() -> str:
    """The version and a digest of the source: equal only for installations that run the very same code."""
    return f"{__version__} (code {digest_source('.')[:8]})"
