"""Leaves out the rows that `--frame-offset` moves out of their sequence."""

import logging
from dataclasses import replace

from tracktune.core.errors import InputError
from tracktune.core.rows import Rows
from tracktune.datasets.format import Format
from tracktune.datasets.numbering import Files

log = logging.getLogger(__name__)


def without_rows_moved_out(all_files: list[Files], data_format: Format, offset: int) -> list[Files]:
    """Such rows are of frames that the truth's video does not have. The rest keep the numbers of their files."""
    truth_starts = [int(files.truth.rows.frame[0]) for files in all_files if files.truth and files.truth.rows]
    first = min([data_format.first_frame, *truth_starts])
    return [_trimmed(files, first, offset) for files in all_files]


def _trimmed(files: Files, first: int, offset: int) -> Files:
    source = files.source
    if abs(offset) == 1 and not (files.truth and source.length):
        return files  # it may only say that one side counts from 0, and no row on frame 0 is ever dropped
    length = source.length or (source.frames.count if source.frames else 0)

    def inside(rows: Rows) -> Rows:
        moved = rows.frame + offset
        is_moved_out = (moved < first) & (rows.frame >= first)
        if length:
            is_moved_out |= (moved >= first + length) & (rows.frame < first + length)
        return rows[~is_moved_out]

    rows = inside(files.rows)
    if files.rows and not rows:
        raise InputError(f"--frame-offset {offset} moves every row of {files.rows_path} out of the sequence.")
    if dropped := len(files.rows) - len(rows):
        log.warning("%s: left out %s rows that --frame-offset moves out of the sequence.", files.rows_path, dropped)
    beside = inside(files.detections_beside) if files.detections_beside else None
    second = None if files.second_detections is None else inside(files.second_detections)
    return replace(files, rows=rows, detections_beside=beside, second_detections=second)
