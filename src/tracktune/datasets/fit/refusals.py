"""What the user is told when files do not fit: the file, the reading that fits, and the option that settles it."""

from typing import NamedTuple

from tracktune.core.arrays import NONE
from tracktune.core.errors import listing
from tracktune.datasets.fit.agreement import Timing
from tracktune.datasets.fit.boxes import CORNERS, SIZES, Notation
from tracktune.datasets.frame_range import HALF_VAL
from tracktune.datasets.numbering import Files, Span
from tracktune.datasets.readers.annotations import Annotations, Purpose

IN_A_SPEC = "(in a spec: dataset.{})."


class Side(NamedTuple):
    """The truth's file, or that of the detections or results. As a string, it is what messages call the file."""

    purpose: Purpose
    file: Annotations

    def __str__(self) -> str:
        return self.file.origin

    @property
    def states_boxes(self) -> bool:
        """Whether its format, a header or the user says how its boxes are written."""
        return self.file.states_boxes

    def columns_option(self, notation: Notation) -> str:
        """The option that reads the file as now, in MOT's order, but for its boxes."""
        names = ["frame", "id", notation.columns]
        has_classes = bool((self.file.rows.category != NONE).any())
        if self.purpose != Purpose.TRUTH:
            if self.file.has_scores or has_classes:
                names.append("score")
        elif has_classes or (self.file.ignored is not None and self.file.ignored.any()):
            names.append("flag")
        if has_classes:
            names.append("class")
        return f"--columns {self.purpose}={','.join(names)}"


class Refusals:
    """The messages about one sequence's files."""

    def __init__(self, files: Files, purpose: Purpose) -> None:
        assert files.truth_annotations is not None
        assert files.annotations is not None
        self.truth = Side(Purpose.TRUTH, files.truth_annotations)
        self.rows = Side(purpose, files.annotations)

    def _other(self, side: Side) -> Side:
        return self.rows if side is self.truth else self.truth

    def fractions(self, side: Side, notation: Notation) -> str:
        """One side has fractions of the image."""
        return (
            f"{side}: the coordinates are all between 0 and 1, not pixels as in {self._other(side)}. To read them as "
            f"fractions of the image, give {side.columns_option(notation)},fractions and, unless the data states the "
            f"size, --size WIDTHxHEIGHT {IN_A_SPEC.format('columns and dataset.size')}"
        )

    def notation(self, side: Side, notation: Notation) -> str:
        """One side has corners or centres."""
        return (
            f"{side}: the boxes fit {self._other(side)} far better as {notation.words} than as {SIZES.words}. "
            f"If that is what they are, give {side.columns_option(notation)}; if not, name the columns "
            f"{SIZES.columns} {IN_A_SPEC.format('columns')}"
        )

    def corners_on_both_sides(self) -> str:
        """Both sides have corners."""
        return (
            f"{self.truth} and {self.rows}: the boxes look like {CORNERS.words}, not {SIZES.words}. If they are, give "
            f"{self.truth.columns_option(CORNERS)} {self.rows.columns_option(CORNERS)}; if not, name the columns "
            f"{SIZES.columns} {IN_A_SPEC.format('columns')}"
        )

    def scale(self, x: float, y: float) -> str:
        """The rows fit once they are multiplied by these factors."""
        return (
            f"{self.rows}: the boxes are at another scale than those of {self.truth}, as from a resized video. They "
            f"fit far better with x multiplied by {x:.2f} and y by {y:.2f}. Scale them to the truth's pixels; if the "
            "file has fractions, as YOLO labels do, give the truth's image size with --size."
        )

    def shift(self, offset: int, unchanged: int) -> str:
        """The rows fit once this is added to their frames, and not `unchanged`, as they were read."""
        change = f"{offset} added to" if offset >= 0 else f"{-offset} taken from"
        return (
            f"{self.rows}: the frames are shifted. The {self.rows.purpose} fit {self.truth} far better with {change} "
            f"their frame numbers. If that is right, give --frame-offset {offset}; if not, "
            f"--frame-offset {unchanged} {IN_A_SPEC.format('frame_offset')}"
        )

    def stride(self, timing: Timing) -> str:
        """One side has skipped frames, and numbered the rest without gaps."""
        sparse = self.rows
        if timing.stride < 1:
            sparse = self.truth
            timing = Timing(stride=1 / timing.stride, offset=-timing.offset / timing.stride)
        numbers = listing(round(timing.stride * frame + timing.offset) + 1 for frame in range(4))
        return (
            f"{sparse} counts one frame for every {timing.stride:.3g} of {self._other(sparse)}, as after a frame "
            f"stride or at another frame rate: its first four frames are {numbers} there. Renumber its frames, or "
            "make it again from every frame. --frame-offset 0 with --frame-range all scores the files as they are."
        )

    def renumbered_half(self) -> str:
        """As ByteTrack writes the results of half-val."""
        return (
            f"{self.rows}: the {self.rows.purpose} fit the second half of the sequence, with its frames numbered "
            f"from 1. --frame-range {HALF_VAL} scores that; --frame-range all scores them as they are "
            f"{IN_A_SPEC.format('frame_range')}"
        )

    def one_half(self, half: str) -> str:
        """The rows cover only the half that `--frame-range` has this name for."""
        which = "second" if half == HALF_VAL else "first"
        return (
            f"{self.rows}: the {self.rows.purpose} cover only the {which} half of the sequence. --frame-range {half} "
            f"scores that; --frame-range all counts the rest as missed {IN_A_SPEC.format('frame_range')}"
        )

    def sparse_truth(self, step: int) -> str:
        """Only one frame in `step` is labelled."""
        return self._unlabelled(f"has truth on only one frame in {step}", other_way="")

    def partial_truth(self, unlabelled: list[Span], labelled: Span) -> str:
        """Some stretches are not labelled. `labelled` runs from the first truth to the last."""
        other_way = ""
        if not any(labelled.first < span.first < labelled.last for span in unlabelled):
            other_way = f" --frame-range {labelled.first}:{labelled.last} leaves the others out altogether;"
        return self._unlabelled(f"has no truth on frames {listing(unlabelled, limit=3)}", other_way)

    def _unlabelled(self, finding: str, other_way: str) -> str:
        return (
            f"{self.truth} {finding}, but {self.rows} goes on having objects, which would all count as false. "
            f"--frame-range labelled scores only the frames that have truth;{other_way} --frame-range all scores "
            f"every frame {IN_A_SPEC.format('frame_range')}"
        )
