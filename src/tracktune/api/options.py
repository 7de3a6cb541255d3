"""The options with which a caller replaces a spec's choice of data."""

from collections.abc import Mapping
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
    truth: Path | str | None
    detections: Path | str | None
    second_detections: Path | str | None
    size: str | tuple[int, int] | None
    class_names: Path | str | Mapping[int, str] | None
    class_map: tuple[str, ...]
    merge_classes: bool | None
    frame_range: str | None
    seqmap: Path | str | None
    columns: str | tuple[str, ...]
