"""Settles where a sequence starts and ends, and counts its frames from 0."""

from dataclasses import dataclass
from pathlib import Path

from tracktune.core.errors import InputError
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence, Truth
from tracktune.datasets.format import Format, Source


@dataclass(frozen=True)
class Files:
    """What was read for one sequence, with frames numbered as in the files."""

    source: Source
    truth: Truth | None
    rows: Rows
    rows_path: Path
    detections_beside: Rows | None = None
    """Where `rows` are results: the detections that they may have come from."""


def number_frames(files: list[Files], data_format: Format, offset: int | None) -> list[Sequence]:
    spans = [_spans(each, offset or 0) for each in files]
    counts_from_zero = any(first <= 0 for each in spans for first, _ in each.values())
    sequences = []
    for each, span in zip(files, spans, strict=True):
        if offset is None and data_format.first_frame == 1:
            _refuse_disagreement(each, span)
        sequences.append(_sequence(each, span, data_format, offset or 0, counts_from_zero))
    return sequences


def _spans(files: Files, offset: int) -> dict[Path | None, tuple[int, int]]:
    """The first and last frame of each file that has rows, in the truth's numbering."""
    parts = [
        (files.source.truth, files.truth.rows if files.truth else None, 0),
        (files.source.detections, files.detections_beside, offset),
        (files.rows_path, files.rows, offset),
    ]
    return {path: (int(rows.frame[0]) + shift, int(rows.frame[-1]) + shift) for path, rows, shift in parts if rows}


def _refuse_disagreement(files: Files, spans: dict[Path | None, tuple[int, int]]) -> None:
    truth, rows = spans.get(files.source.truth), spans.get(files.rows_path)
    if truth is None or rows is None or (truth[0] == 0) == (rows[0] == 0):
        return
    # A tracker may well have nothing to show on the first frame of detections that do count from 0.
    beside = spans.get(files.source.detections)
    if files.detections_beside and beside and truth[0] == beside[0] == 0 and rows[1] <= max(truth[1], beside[1]):
        return
    raise InputError(
        f"{files.source.truth} has frames {truth[0]} to {truth[1]} and {files.rows_path} has {rows[0]} to {rows[1]}. "
        f"Only one counts from 0, so they may be one frame apart. If they are, give --frame-offset "
        f"{1 if rows[0] == 0 else -1}; if not, --frame-offset 0 (in a spec: dataset.frame_offset)."
    )


def _sequence(
    files: Files, spans: dict[Path | None, tuple[int, int]], data_format: Format, offset: int, counts_from_zero: bool
) -> Sequence:
    source = files.source
    first = min([data_format.first_frame, *(first for first, _ in spans.values())])
    last = max([first, *(last for _, last in spans.values())])
    known_length = source.length or (source.frames.count if source.frames else 0)
    if counts_from_zero and first == 1 and last < known_length:
        first = 0  # nothing is on its first frame, but the other sequences show how this data counts
    for path, (low, high) in spans.items():
        if source.length and high >= first + source.length:
            raise InputError(
                f"{path} has frames {low} to {high}, but by the seqLength in {source.info} the sequence has "
                f"frames {first} to {first + source.length - 1}. Correct one of them."
            )
    return Sequence(
        source.name,
        source.title,
        source.detector,
        data_format.rules,
        length=source.length or max(known_length, last - first + 1),
        detections=files.rows.shifted(offset - first),
        truth=files.truth.shifted(-first) if files.truth else None,
        size=_mask_size(files) or source.size,
        rate=source.rate,
        frames=source.frames,
        first_number=first - offset,
    )


def _mask_size(files: Files) -> tuple[int, int] | None:
    both = (files.truth.rows if files.truth else None, files.rows)
    sizes = [(rows.mask[0]["size"][1], rows.mask[0]["size"][0]) for rows in both if rows and rows.mask is not None]
    if len(set(sizes)) > 1:
        truth, other = (f"{width}x{height}" for width, height in sizes)
        raise InputError(f"{files.rows_path} has masks of {other} pixels, but {files.source.truth} has {truth}.")
    return sizes[0] if sizes else None
