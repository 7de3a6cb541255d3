"""Reads COCO video JSON, in mmtracking's dialect (CocoVID) and in that of ByteTrack's converter."""

import logging
import posixpath
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Annotated

import msgspec
import numpy as np

from tracktune.core.arrays import NONE, AnyArray, IntArray, ints
from tracktune.core.errors import InputError, quoted
from tracktune.core.rows import Rows
from tracktune.datasets.readers import documents
from tracktune.datasets.readers.annotations import Annotations, ImagePlace, Purpose, Request
from tracktune.datasets.readers.choosing import choose_sequence
from tracktune.datasets.readers.columns import MAX_CLASS, MAX_FRAME, SAFE_INT64
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.json_text import Coordinate, FrameNumber, JsonText, Score, Side

log = logging.getLogger(__name__)

FORMAT = "COCO video"
FEWEST_BOXES_TO_JUDGE_IDS = 20
MOST_TRACKS_PER_BOX = 0.9
Id = int | str
ClassNumber = Annotated[int, msgspec.Meta(ge=-int(MAX_CLASS), le=int(MAX_CLASS))]


class Box(msgspec.Struct, gc=False):
    """What an annotation and a result have in common."""

    image_id: Id
    bbox: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    category_id: ClassNumber = NONE
    score: Score | None = None
    instance_id: Id | None = None
    track_id: Id | None = None


class _Annotation(Box, gc=False):
    ignore: bool | None = None
    iscrowd: bool | None = None
    mot_conf: float | None = None
    """MOT's flag, as mmtracking calls it."""
    conf: float | None = None
    """MOT's flag, as ByteTrack calls it."""


class _Image(msgspec.Struct, gc=False):
    id: Id
    video_id: Id | None = None
    frame_id: FrameNumber | None = None
    mot_frame_id: FrameNumber | None = None
    file_name: str = ""
    width: Side | None = None
    height: Side | None = None


class _Video(msgspec.Struct):
    id: Id
    name: str | None = None
    file_name: str | None = None
    fps: Side | None = None
    width: Side | None = None
    height: Side | None = None


class _Category(msgspec.Struct):
    id: ClassNumber
    name: str


class _File(msgspec.Struct):
    images: list[_Image]
    videos: list[_Video] = []
    annotations: list[_Annotation] = []
    categories: list[_Category] = []


@dataclass(frozen=True, kw_only=True)
class _Clip:
    boxes: AnyArray
    """The indices of its annotations."""
    labelled: IntArray | None
    size: tuple[int, int] | None
    rate: float | None


class Videos:
    """A parsed file of COCO video JSON."""

    def __init__(self, text: JsonText) -> None:
        self.file = text.file
        content: _File = text.decode(_File)
        annotations = content.annotations
        images = content.images
        if not content.videos:
            raise InputError(
                f"{self.file}: this is COCO for still images: it has no videos, so no frames or tracks. "
                "Export the labels in a format for video."
            )
        videos = documents.by_name((_name(video), video) for video in content.videos)
        names = list(videos)
        video_of_image = self._join([image.video_id for image in images], "images", content.videos, "video")
        image_of_box = self._join([box.image_id for box in annotations], "annotations", images, "image")
        self._has_track_ids = any(box.track_id is not None for box in annotations)
        frame = self._frames(content, video_of_image)

        self._rows = rows_of(annotations, frame[image_of_box])
        self._has_scores = any(box.score is not None for box in annotations)
        self._class_names = {category.id: category.name for category in content.categories}
        self._ignored = np.array([bool(box.ignore) or 0 in (box.mot_conf, box.conf) for box in annotations], np.bool_)
        self._is_crowd = np.array([bool(box.iscrowd) for box in annotations], np.bool_)
        places = [
            ImagePlace(names[video], number) for video, number in zip(video_of_image, frame.tolist(), strict=True)
        ]
        self._images = _image_places(images, places)

        images_of_video = documents.indices_by_group(video_of_image, len(videos))
        boxes_of_video = documents.indices_by_group(video_of_image[image_of_box], len(videos))
        self._clips = {
            name: _clip(video, [images[image] for image in own], frame[own], boxes)
            for (name, video), own, boxes in zip(videos.items(), images_of_video, boxes_of_video, strict=True)
        }

    def sequences(self) -> list[str]:
        """The names of the videos."""
        return list(self._clips)

    def read(self, request: Request) -> Annotations:
        """The boxes of the requested video. Crowds are regions of the truth, and no part of anything else."""
        name = choose_sequence(self._clips, request.sequence, self.file)
        clip = self._clips[name]
        is_truth = request.purpose is Purpose.TRUTH
        index = self._without_distractors(clip.boxes)
        crowds = index[self._is_crowd[index] & ~self._ignored[index]]
        index = index[~self._is_crowd[index]]
        if not is_truth:
            index = index[~self._ignored[index]]
        rows = self._rows[index]

        def place(row: int) -> str:
            return f"{self.file}, at annotations[{index[row]}]"

        documents.check_limits(rows, place)
        documents.check_limits(self._rows[crowds], lambda row: f"{self.file}, at annotations[{crowds[row]}]")
        require_ids(self.file, rows, request.purpose)
        if is_truth and self._has_track_ids:
            self._refuse_broken_tracks(rows)
        return Annotations(
            origin=str(self.file),
            format=FORMAT,
            rows=rows,
            place=place,
            counts_from_one=True,
            states_boxes=True,
            has_scores=self._has_scores,
            class_names=self._class_names,
            ignored=self._ignored[index] if is_truth else None,
            regions=self._rows[crowds] if is_truth and len(crowds) else None,
            labelled=clip.labelled,
            size=clip.size,
            rate=clip.rate,
            images=self._images if name == request.sequence else self._images_of(request.sequence),
        )

    def _images_of(self, sequence: str) -> dict[Id, ImagePlace]:
        """The images of a file whose only video is read under another name."""
        return {key: ImagePlace(sequence, place.frame) for key, place in self._images.items()}

    def _without_distractors(self, index: AnyArray) -> AnyArray:
        """ByteTrack gives MOT17's distractors the class -1, which is not among the categories, and no id of use."""
        if not self._class_names or NONE in self._class_names:
            return index
        is_distractor = self._rows.category[index] == NONE
        if is_distractor.any():
            log.warning("%s: left out the boxes without a category (%s).", self.file, f"{is_distractor.sum():,}")
        return np.asarray(index[~is_distractor])

    def _join(self, ids: list[Id | None], owner: str, targets: Sequence[_Image | _Video], target: str) -> IntArray:
        """(ids,) the index of the image or video with each id. `owner` and `target` are their names in the file."""
        index_of_id: dict[Id | None, int] = {}
        for index, item in enumerate(targets):
            if index_of_id.setdefault(item.id, index) != index:
                raise InputError(f"{self.file}, at {target}s[{index}]: an earlier {target} has this id too.")
        indices = ints([index_of_id.get(wanted, NONE) for wanted in ids])
        if (indices == NONE).any():
            row = int((indices == NONE).argmax())
            cause = f"there is no key {target}_id" if ids[row] is None else f"no {target} has the id {quoted(ids[row])}"
            raise InputError(f"{self.file}, at {owner}[{row}]: {cause}.")
        return indices

    def _frames(self, content: _File, video_of_image: IntArray) -> IntArray:
        """(images,) the frame of each, counted from 1."""
        places = documents.Places(lambda image: f"{self.file}, at images[{image}]")
        images = content.images
        if all(image.mot_frame_id for image in images):
            frame = ints([image.mot_frame_id or 0 for image in images])
        else:
            frame = ints([NONE if image.frame_id is None else image.frame_id for image in images])
            places.refuse(frame == NONE, "there is no key frame_id.")
            frame = frame + 1 - self._first_frame_id(content, lowest=int(frame.min()))
        places.refuse(frame > MAX_FRAME, f"the frame number is past the limit of {MAX_FRAME:,}.")
        is_repeat = np.ones(len(images), np.bool_)
        is_repeat[np.unique(video_of_image.astype(np.int64) * (MAX_FRAME + 1) + frame, return_index=True)[1]] = False
        places.refuse(is_repeat, "an earlier image of this video has the same frame.")
        return frame

    def _first_frame_id(self, content: _File, lowest: int) -> int:
        """CocoVID counts from 0, and ByteTrack from 1. Other programs mix their keys, so the numbers have a say."""
        if lowest == 0:
            return 0
        is_cocovid = not self._has_track_ids and all(video.name for video in content.videos)
        if not is_cocovid:
            return 1
        if lowest > 1:
            return 0
        log.warning("%s: no image has frame_id 0, so frame_id 1 is taken for the first frame.", self.file)
        return 1

    def _refuse_broken_tracks(self, rows: Rows) -> None:
        """ByteTrack's converter starts a track whenever a row's id differs from that of the row before."""
        if len(rows) < FEWEST_BOXES_TO_JUDGE_IDS or rows.frame.min() == rows.frame.max():
            return
        tracks = len(np.unique(rows.identity))
        if tracks > MOST_TRACKS_PER_BOX * len(rows) and (np.diff(rows.identity) >= 0).all():
            raise InputError(
                f"{self.file}: nearly every box has a track_id of its own ({tracks:,} for {len(rows):,}). ByteTrack's "
                "converter does that to a gt.txt that is not sorted by id. Give that gt.txt as the truth."
            )


def rows_of(boxes: Sequence[Box], frame: AnyArray) -> Rows:
    """A row for each box. `frame` is (boxes,)."""
    return Rows.of(
        frame=frame,
        box=np.fromiter(chain.from_iterable([box.bbox for box in boxes]), np.float64, 4 * len(boxes)),
        score=np.array([1.0 if box.score is None else box.score for box in boxes]),
        category=ints([box.category_id for box in boxes]),
        identity=_identities([box.track_id if box.instance_id is None else box.instance_id for box in boxes]),
    )


def require_ids(file: InputFile, rows: Rows, purpose: Purpose) -> None:
    """Refuse truth or results in which no box belongs to a track."""
    if purpose is not Purpose.DETECTIONS and len(rows) and (rows.identity == NONE).all():
        raise InputError(f"{file}: no box has an instance_id or a track_id. This looks like detections, not {purpose}.")


def stem_of(file_name: str) -> str:
    """An image's name without its folders and its extension."""
    return posixpath.splitext(file_name.replace("\\", "/").rpartition("/")[2])[0]


def _identities(ids: list[Id | None]) -> AnyArray:
    """(boxes,) the file's ids. Where some are text or too large, all are numbered in order of appearance."""
    distinct = [value for value in dict.fromkeys(ids) if value not in (None, NONE)]
    if all(isinstance(value, int) and abs(value) < SAFE_INT64 for value in distinct):
        return np.array([NONE if value is None else value for value in ids], np.int64)
    numbers: dict[Id | None, int] = {value: number for number, value in enumerate(distinct, start=1)}
    return np.array([numbers.get(value, NONE) for value in ids], np.int64)


def _name(video: _Video) -> str:
    return documents.sequence_name(video.name or video.file_name or str(video.id))


def _clip(video: _Video, images: list[_Image], frames: IntArray, boxes: AnyArray) -> _Clip:
    sized: Iterable[_Image | _Video] = (*images, video)
    return _Clip(
        boxes=boxes,
        labelled=None if _is_renumbered(images, frames) else np.sort(frames),
        size=next(((int(item.width), int(item.height)) for item in sized if item.width and item.height), None),
        rate=video.fps or None,
    )


def _is_renumbered(images: list[_Image], frames: IntArray) -> bool:
    """Whether these are a later part of a video, numbered from 1 again, as in ByteTrack's half-val.

    Such a file does not say which of the video's frames were labelled, any more than gt_val_half.txt does.
    """
    if not images or frames.max() != len(frames):
        return False
    first_stem = stem_of(images[frames.argmin()].file_name)
    return first_stem.isdecimal() and first_stem.lstrip("0") not in ("", "1")


def _image_places(images: list[_Image], places: list[ImagePlace]) -> dict[Id, ImagePlace]:
    """The images by id, by SEQUENCE/STEM, and by their stem alone where no other has it."""
    stems = [stem_of(image.file_name) for image in images]
    keys = [*stems, *(f"{place.sequence}/{stem}" for place, stem in zip(places, stems, strict=True))]
    counts = Counter(keys)
    by_stem: dict[Id, ImagePlace] = {
        key: place for key, place in zip(keys, [*places, *places], strict=True) if key and counts[key] == 1
    }
    return by_stem | {image.id: place for image, place in zip(images, places, strict=True)}
