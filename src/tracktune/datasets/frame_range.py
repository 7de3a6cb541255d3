"""`--frame-range`: which of a sequence's frames are tracked, and which of those are scored."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracktune.core.arrays import IntArray, ints
from tracktune.core.errors import InputError, listing, quoted
from tracktune.core.excerpt import window
from tracktune.core.sequence import Sequence, Truth
from tracktune.datasets.numbering import Files, Span
from tracktune.datasets.renumbered import Reading, better_reading

log = logging.getLogger(__name__)

HALF_TRAIN = "half-train"
HALF_VAL = "half-val"
LABELLED = "labelled"
ALL = "all"
WORDS = (HALF_TRAIN, HALF_VAL, LABELLED, ALL)
NUMBERS = re.compile(r"(\d{1,9})? *: *(\d{1,9})?", re.ASCII)


@dataclass(frozen=True)
class FrameRange:
    """A user's choice of frames. Without arguments: every frame, scored unless the truth's file calls it unlabelled."""

    text: str = ""
    """One of `WORDS`, or two numbers as the user wrote them."""
    first: int | None = None
    """In the truth's numbering; None for the sequence's own."""
    last: int | None = None

    @classmethod
    def parse(cls, given: str | None) -> "FrameRange":
        """Raises an InputError for what is no range."""
        if given is None:
            return cls()
        text = str(given).strip().lower().replace("labeled", LABELLED)
        if text in WORDS:
            return cls(text)
        numbers = NUMBERS.fullmatch(text)
        if numbers is None or text == ":":
            raise InputError(
                f"--frame-range: {quoted(given)} is not a range of frames. "
                f"Give FIRST:LAST, such as 301:600, or one of {listing(WORDS)}."
            )
        first, last = (None if number is None else int(number) for number in numbers.groups())
        if first is not None and last is not None and first > last:
            raise InputError(f"--frame-range {text} ends before it begins. Did you mean {last}:{first}?")
        return cls(text, first=first, last=last)

    @property
    def is_window(self) -> bool:
        """Whether it leaves frames untracked. Its place then depends on the truth, even where nothing is scored."""
        return self.text not in ("", LABELLED, ALL)

    def apply(self, sequences: list[Sequence], all_files: list[Files], offset: int | None) -> list[Sequence]:
        """Cut whole sequences down to the range.

        Args:
            sequences: With their frames counted from 0.
            all_files: What each was read from.
            offset: The user's `--frame-offset`, which is in the sequences already.
        """
        return [self._cut(sequence, files, offset) for sequence, files in zip(sequences, all_files, strict=True)]

    def require_truth(self, sequences: list[Sequence]) -> None:
        """Refuse sequences that `apply` has left with nothing to score."""
        if self.is_window and not any(sequence.truth and sequence.truth.scored.any() for sequence in sequences):
            titles = listing((sequence.title for sequence in sequences), limit=3)
            raise InputError(f"--frame-range {self.text} has no truth to score in {titles}. Choose other frames.")

    def _cut(self, sequence: Sequence, files: Files, offset: int | None) -> Sequence:
        if sequence.truth:
            labelled = self._labelled(sequence.truth, sequence.length)
            sequence = replace(sequence, truth=replace(sequence.truth, labelled=labelled))
        if self.is_window:
            sequence = self._window(sequence, files, offset)
        if sequence.truth and sequence.truth.labelled is not None and not len(sequence.truth.labelled):
            chosen = f" in --frame-range {self.text}" if self.is_window else ""
            raise InputError(
                f"{files.source.truth} has no labelled frame of {sequence.title}{chosen}. "
                "Choose other frames with --frame-range, or other sequences with --sequence."
            )
        return sequence

    def _labelled(self, truth: Truth, length: int) -> IntArray | None:
        """The frames of the whole sequence that are to be scored; None for all."""
        frames = truth.rows.frame if self.text == LABELLED else truth.labelled
        if frames is None or self.text == ALL:
            return None
        frames = ints(np.unique(frames[(frames >= 0) & (frames < length)]))
        return None if len(frames) == length else frames

    def _window(self, sequence: Sequence, files: Files, offset: int | None) -> Sequence:
        first_number = sequence.first_number + (offset or 0)
        start, end = self._start_and_end(sequence, first_number)
        span = Span(first=first_number + start, last=first_number + end - 1)
        truth = sequence.truth
        if truth and self.text == HALF_VAL and _is_renumbered_half(files.source.truth, truth.rows.frame, end - start):
            sequence = replace(sequence, truth=truth.shifted(start))
        if self._is_renumbered(sequence, files, start=start, end=end, span=span, offset=offset):
            log.info("%s counts frames %s from the start again, and is read that way.", files.rows_path, span)
            second = sequence.second_detections
            sequence = replace(
                sequence,
                detections=sequence.detections.shifted(start),
                second_detections=second.shifted(start) if second else second,
            )
        return window(sequence, start, end)

    def _start_and_end(self, sequence: Sequence, first_number: int) -> tuple[int, int]:
        """Counted from 0, with the end after the last frame."""
        length = sequence.length
        middle = min(length // 2 + 1, length)  # as ByteTrack and mmtracking split MOT17
        if self.text == HALF_TRAIN:
            return 0, middle
        start = middle if self.text == HALF_VAL else 0
        if self.first is not None:
            start = self.first - first_number
        end = length if self.last is None else self.last - first_number + 1
        whole = Span(first=first_number, last=first_number + length - 1)
        if not 0 <= start < min(end, length):
            raise InputError(f"--frame-range {self.text} does not fit {sequence.title}, which has frames {whole}.")
        if end > length:
            log.warning("%s ends with frame %s, before --frame-range %s does.", sequence.title, whole.last, self.text)
        return start, min(end, length)

    def _is_renumbered(
        self, sequence: Sequence, files: Files, start: int, end: int, span: Span, offset: int | None
    ) -> bool:
        """Whether the detections or results are the window's own, with its first frame taken as the video's."""
        frames = sequence.detections.frame
        if start == 0 or not len(frames):
            return False
        has_rows_inside = bool(((frames >= start) & (frames < end)).any())
        could_be_renumbered = frames[-1] < end - start
        if has_rows_inside and (offset is not None or not could_be_renumbered):
            return False
        reading = better_reading(sequence, shift=start) if could_be_renumbered else Reading.AS_NUMBERED
        if reading is Reading.RENUMBERED:
            return True
        if has_rows_inside and (reading is not Reading.EITHER or frames[0] >= start):
            return False
        if reading is Reading.UNKNOWN and self.text == HALF_VAL:
            return True  # as ByteTrack writes it, and the only reading that has anything in the range
        first_number = span.first - start
        rows = f"{files.rows_path} has frames {Span(int(frames[0]) + first_number, int(frames[-1]) + first_number)}"
        if reading is Reading.AS_NUMBERED:
            raise InputError(
                f"{rows}, and nothing in frames {span}, which --frame-range {self.text} asks for. "
                "Give the range that the file covers."
            )
        as_numbered = "--frame-offset 0" if has_rows_inside else "the range that the file covers"
        raise InputError(
            f"{rows}, and nothing shows whether those are the video's own numbers, or frames {span} counted from "
            f"{first_number} again. If they are counted again, give --frame-offset {start}; if not, {as_numbered}."
        )


def _is_renumbered_half(path: Path | None, frames: IntArray, length: int) -> bool:
    """Whether truth is ByteTrack's gt_val_half.txt. Only the name tells it from truth that ends early."""
    name = path.name.lower() if path else ""
    return "val" in name and "half" in name and len(frames) > 0 and bool(frames[-1] < length)
