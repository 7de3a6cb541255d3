"""Settles where a sequence starts and ends, and counts its frames from 0."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tracktune.core.errors import InputError, quoted
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence, Truth
from tracktune.datasets.format import Format, Source
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.readers.columns import MAX_FRAME
from tracktune.datasets.writers import ClassCells


@dataclass(frozen=True)
class Files:
    """What was read for one sequence, with frames numbered as in the files."""

    source: Source
    truth: Truth | None
    rows: Rows
    """Detections or results."""
    rows_path: Path
    rules: Rules
    class_names: Mapping[int, str]
    result_classes: Mapping[int, ClassCells]
    truth_annotations: Annotations | None = None
    """What the truth's file says besides its rows."""
    annotations: Annotations | None = None
    """The same for `rows`. Its own rows are in the file's order and have the file's classes, scored or not."""
    detections_beside: Rows | None = None
    """Where `rows` are results: the detections that they may have come from."""
    second_detections: Rows | None = None
    """Numbered as `rows` are. They have no say in where the sequence starts and ends."""


class Span(NamedTuple):
    """The first and the last frame on which a file has rows, in the truth's numbering."""

    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.first} to {self.last}"


Spans = dict[Path | None, Span]
"""The span of each of a sequence's files that has rows."""


def number_frames(all_files: list[Files], data_format: Format, offset: int | None) -> list[Sequence]:
    """Make the sequences, with their frames counted from 0.

    They are numbered together, since one that has no row on its first frame cannot show how the data counts.

    Args:
        all_files: What was read for each sequence.
        data_format: The format that read it.
        offset: Added to the frames of detections and results to give the truth's. With None, files that seem to be
            one frame apart are refused.
    """
    if abs(offset or 0) > MAX_FRAME:
        raise InputError(f"--frame-offset is {quoted(offset)}. It must lie between {-MAX_FRAME:,} and {MAX_FRAME:,}.")
    all_spans = [_spans(files, offset or 0) for files in all_files]
    counts_from_zero = any(span.first <= 0 for spans in all_spans for span in spans.values())
    sequences = []
    for files, spans in zip(all_files, all_spans, strict=True):
        if offset is None and data_format.first_frame == 1:
            _refuse_disagreement(files, spans)
        first, length = _first_frame_and_length(files, spans, data_format, counts_from_zero, offset or 0)
        sequences.append(_sequence(files, first=first, length=length, offset=offset or 0))
    return sequences


def evident_offset(all_files: list[Files], data_format: Format) -> int | None:
    """Where one side's format fixes its first frame, a row on frame 0 in the other shows that they are one apart."""
    if data_format.first_frame != 1 or not all(files.truth_annotations and files.annotations for files in all_files):
        return None
    truths = [files.truth_annotations for files in all_files if files.truth_annotations]
    others = [files.annotations for files in all_files if files.annotations]
    for fixed, unknown, offset in ((truths, others, 1), (others, truths, -1)):
        is_one_sided = all(file.counts_from_one for file in fixed) and not any(file.counts_from_one for file in unknown)
        if is_one_sided and all(file.rows.frame.min() == 0 for file in unknown if file.rows):
            return offset if any(file.rows for file in unknown) else None
    return None


def _spans(files: Files, offset: int) -> Spans:
    spans: Spans = {}
    if files.truth and files.truth.rows:
        spans[files.source.truth] = _span(files.truth.rows, offset=0)
    if files.detections_beside:
        spans[files.source.detections] = _span(files.detections_beside, offset)
    if files.rows:
        spans[files.rows_path] = _span(files.rows, offset)
    return spans


def _span(rows: Rows, offset: int) -> Span:
    return Span(first=int(rows.frame[0]) + offset, last=int(rows.frame[-1]) + offset)


def _refuse_disagreement(files: Files, spans: Spans) -> None:
    """Refuse truth and rows of which only one counts from 0."""
    truth = spans.get(files.source.truth)
    rows = spans.get(files.rows_path)
    if truth is None or rows is None or (truth.first == 0) == (rows.first == 0):
        return
    if files.detections_beside:
        # A tracker may well have nothing to show on the first frame of detections that do count from 0.
        detections = spans[files.source.detections]
        if truth.first == 0 and detections.first == 0 and rows.last <= max(truth.last, detections.last):
            return
    likely_offset = 1 if rows.first == 0 else -1
    raise InputError(
        f"{files.source.truth} has frames {truth} and {files.rows_path} has {rows}. "
        f"Only one counts from 0, so they may be one frame apart. If they are, give --frame-offset "
        f"{likely_offset}; if not, --frame-offset 0 (in a spec: dataset.frame_offset)."
    )


def _first_frame_and_length(
    files: Files, spans: Spans, data_format: Format, counts_from_zero: bool, offset: int
) -> tuple[int, int]:
    """The first frame is in the truth's numbering. Refuses rows past a stated length."""
    source = files.source
    first = min([data_format.first_frame, *(span.first for span in spans.values())])
    last = max([first, *(span.last for span in spans.values())])
    known_length = source.length or (source.frames.count if source.frames else _length_in_files(files))
    if counts_from_zero and first == 1 and last < known_length:
        first = 0  # nothing is on its first frame, but the other sequences show how this data counts
    if not source.length:
        return first, max(known_length, last - first + 1)
    stated = Span(first=first, last=first + source.length - 1)
    for path, span in spans.items():
        if span.last > stated.last:
            excess = span.last - stated.last
            may_be_shifted = path == files.rows_path and span.first - excess >= first
            hint = f" If all its frames are {excess} too high, give --frame-offset {offset - excess}."
            raise InputError(
                f"{path} has frames {span}, but by the length in {source.info} the sequence has "
                f"frames {stated}. Correct one of them.{hint if may_be_shifted else ''}"
            )
    return first, source.length


def _length_in_files(files: Files) -> int:
    """0 if neither says. It may be that of a part of the video, so later rows are not refused."""
    return max(((file.length or 0) for file in (files.truth_annotations, files.annotations) if file), default=0)


def _sequence(files: Files, first: int, length: int, offset: int) -> Sequence:
    source = files.source
    return Sequence(
        name=source.name,
        title=source.title,
        detector=source.detector,
        rules=files.rules,
        length=length,
        detections=files.rows.shifted(offset - first),
        truth=files.truth.shifted(-first) if files.truth else None,
        size=_size_of_masks(files) or source.size,
        rate=source.rate,
        frames=source.frames,
        first_number=first - offset,
        class_names=files.class_names,
        second_detections=_second_detections(files, Span(first=first - offset, last=first - offset + length - 1)),
    )


def _second_detections(files: Files, frames: Span) -> Rows | None:
    """Counted from 0. `frames` are the sequence's, as its detections number them."""
    rows = files.second_detections
    if not rows:
        return rows
    span = _span(rows, offset=0)
    if span.first < frames.first or (span.last > frames.last and files.source.length):
        raise InputError(
            f"{files.source.second_detections} has frames {span}, but the sequence of {files.rows_path} has frames "
            f"{frames}. Number the frames of both files alike."
        )
    return rows[rows.frame <= frames.last].shifted(-frames.first)


def _size_of_masks(files: Files) -> tuple[int, int] | None:
    """The width and height of the image, if there are masks to say it. Refuses files that differ in it."""
    truth_size = _mask_size(files.truth.rows) if files.truth else None
    size = _mask_size(files.rows)
    if truth_size and size and truth_size != size:
        raise InputError(
            f"{files.rows_path} has masks of {size[0]}x{size[1]} pixels, "
            f"but {files.source.truth} has {truth_size[0]}x{truth_size[1]}."
        )
    return truth_size or size


def _mask_size(rows: Rows) -> tuple[int, int] | None:
    if not rows or rows.mask is None:
        return None
    height, width = rows.mask[0]["size"]
    return width, height
