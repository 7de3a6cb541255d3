"""One video with one detector's output and, where there is any, its truth."""

from dataclasses import dataclass, replace
from functools import cached_property

from tracktune.core.arrays import BoolArray, ints
from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.core.frames import Frames
from tracktune.core.regions import IgnoredRegions
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules


@dataclass(frozen=True)
class Truth:
    rows: Rows
    scored: BoolArray
    """Rows that are not scored only compete for output while distractors are matched."""
    distractor: BoolArray
    """Output that is matched to one of these rows is left out."""
    classes: tuple[int, ...] = ()
    """The classes to score, under rules that score each on its own."""
    regions: IgnoredRegions | None = None
    ignored_masks: Rows | None = None
    last_frame: int | None = None
    """Output after this frame is left out."""

    def shifted(self, frames: int) -> "Truth":
        regions = self.regions
        if regions and regions.frame is not None:
            regions = replace(regions, frame=ints(regions.frame + frames))
        return replace(
            self,
            rows=self.rows.shifted(frames),
            regions=regions,
            ignored_masks=self.ignored_masks.shifted(frames) if self.ignored_masks else None,
            last_frame=None if self.last_frame is None else self.last_frame + frames,
        )

    def digest(self) -> str:
        regions = self.regions.digest() if self.regions else ""
        masks = self.ignored_masks.digest() if self.ignored_masks else ""
        return digest(self.rows.digest(), self.scored, self.distractor, self.classes, regions, masks, self.last_frame)


@dataclass(frozen=True)
class Sequence:
    name: str
    """Without the detector: MOT17-02."""
    title: str
    """Unique in the data set: MOT17-02-DPM."""
    detector: str
    rules: Rules
    length: int
    detections: Rows
    truth: Truth | None = None
    size: tuple[int, int] | None = None
    """Width and height in pixels."""
    rate: float | None = None
    frames: Frames | None = None
    first_number: int = 1
    """What the detection file calls the first frame."""

    @cached_property
    def fingerprint(self) -> str:
        """Everything but the pixels that a score can depend on."""
        truth = self.truth.digest() if self.truth else ""
        return digest(self.rules, self.length, self.size, self.rate, self.detections.digest(), truth)

    @property
    def has_all_frames(self) -> bool:
        """Whether there is an image for every frame."""
        return self.frames is not None and self.frames.count >= self.length

    @property
    def short_title(self) -> str:
        """What tables and result files call it where its detector is known: street-1, not jumpy/street-1."""
        return without_detector_folder(self.title)

    def answers_to(self, name: str) -> bool:
        return name in (self.name, self.title)

    def image_size(self) -> tuple[int, int]:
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
    return title.rpartition("/")[2]
