"""One video with one detector's output and, where there is any, its truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from tracktune.core.arrays import BoolArray, IntArray, ints
from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.core.frames import Frames
from tracktune.core.regions import IgnoredRegions
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules


@dataclass(frozen=True)
class Truth:
    """A sequence's labelled objects, and the labels that say which output goes unscored."""

    rows: Rows
    scored: BoolArray
    """(rows,) the other rows only compete for output while distractors are matched."""
    distractor: BoolArray
    """(rows,) output that is matched to one of these rows is left out."""
    classes: tuple[int, ...] = ()
    """The classes to score, under rules that score each on its own."""
    regions: IgnoredRegions | None = None
    """Boxes that lie in these by half or more are left out."""
    ignored_masks: Rows | None = None
    """Masks that lie in these by more than half are left out."""
    last_frame: int | None = None
    """Output after this frame is left out."""
    crowds: Rows | None = None
    """Sorted by frame. Output that matches no truth is left out if more than half of it lies in one of these boxes.

    A crowd holds for the output of its own class, or of every class if it has none.
    """
    labelled: IntArray | None = None
    """The only frames that are scored, rising and at least one; None for all. A match runs on across the others."""

    def shifted(self, frames: int) -> "Truth":
        """The same truth, so many frames later."""
        regions = self.regions
        if regions and regions.frame is not None:
            regions = replace(regions, frame=ints(regions.frame + frames))
        return replace(
            self,
            rows=self.rows.shifted(frames),
            regions=regions,
            ignored_masks=self.ignored_masks.shifted(frames) if self.ignored_masks else None,
            last_frame=None if self.last_frame is None else self.last_frame + frames,
            crowds=self.crowds.shifted(frames) if self.crowds else None,
            labelled=None if self.labelled is None else ints(self.labelled + frames),
        )

    def digest(self) -> str:
        """Part of the fingerprint that stored counts are keyed on."""
        regions = self.regions.digest() if self.regions else ""
        masks = self.ignored_masks.digest() if self.ignored_masks else ""
        parts = [self.rows.digest(), self.scored, self.distractor, self.classes, regions, masks, self.last_frame]
        if self.crowds:
            parts.append(self.crowds.digest())
        if self.labelled is not None:
            parts.append(digest("labelled", self.labelled))
        return digest(*parts)


@dataclass(frozen=True)
class Sequence:
    """All that is needed to track one video and to score the tracks."""

    name: str
    """Without the detector: MOT17-02."""
    title: str
    """Unique in the data set: MOT17-02-DPM."""
    detector: str
    rules: Rules
    length: int
    """In frames."""
    detections: Rows
    """Where a result file is scored, its rows."""
    truth: Truth | None = None
    size: tuple[int, int] | None = None
    """Width and height in pixels."""
    rate: float | None = None
    """Frames per second, where the data states them. See `frame_rate`."""
    frames: Frames | None = None
    first_number: int = 1
    """What the detection file calls the first frame."""
    class_names: Mapping[int, str] = field(default_factory=dict)
    """The names of the class numbers of its rows, where they are known. They change no score."""
    second_detections: Rows | None = None
    """The same detector's output with a looser non-maximum suppression. Few trackers read it."""

    @cached_property
    def fingerprint(self) -> str:
        """The digest of everything but the pixels that a score can depend on. Stored counts are keyed on it."""
        truth = self.truth.digest() if self.truth else ""
        parts = [self.rules, self.length, self.size, self.rate, self.detections.digest(), truth]
        if self.second_detections is not None:
            parts.append(self.second_detections.digest())
        return digest(*parts)

    @property
    def frame_rate(self) -> float | None:
        """Frames per second, as stated or else from the video. Only a stated rate is part of the fingerprint."""
        if self.rate or self.frames is None:
            return self.rate
        return self.frames.rate

    @property
    def has_all_frames(self) -> bool:
        """Whether there is an image for every frame."""
        return self.frames is not None and self.frames.count >= self.length

    @property
    def short_title(self) -> str:
        """What tables and result files call it where its detector is known: street-1, not jumpy/street-1."""
        return without_detector_folder(self.title)

    def answers_to(self, name: str) -> bool:
        """Whether a user's name for a sequence means this one, with or without its detector."""
        return name in (self.name, self.title)

    def image_size(self) -> tuple[int, int]:
        """Width and height, as stated or else from the frames. Raises an InputError if there is neither."""
        if self.size:
            return self.size
        if self.frames:
            return self.frames.size
        raise InputError(
            f"{self.title}: the image size is not known. Add a seqinfo.ini with imWidth and imHeight, "
            "or name the frames with --frames."
        )

    def pixels(self) -> Frames:
        """The frames, which must cover the whole sequence."""
        if self.frames is None:
            raise InputError(f"{self.title} has no frames. Name a folder of images or a video with --frames.")
        self.frames.require(self.length)
        return self.frames


def without_detector_folder(title: str) -> str:
    """street-1 for jumpy/street-1. Other titles stay as they are."""
    return title.rpartition("/")[2]
