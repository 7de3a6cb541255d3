"""The options with which a caller replaces a spec's choice of data."""

from pathlib import Path
from typing import TypedDict


class DataOptions(TypedDict, total=False):
    """Keys of a spec's `dataset`, as keyword arguments. Paths are relative to the current folder.

    A key that is left out, None or empty keeps the spec's value. `tracktune.Data` says what each one means.
    """

    path: Path | str | None
    format: str | None
    detectors: tuple[str, ...]
    sequences: tuple[str, ...]
    classes: tuple[str | int, ...]
    frames: Path | str | None
    frame_offset: int | None
