"""The interface for a user's own tracker, and the adapter that runs it like a built-in one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from tracktune.core.arrays import NONE, AnyArray, FloatArray, Image, IntArray, floats, ints, ranks
from tracktune.core.assignment import best_partners
from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks
from tracktune.trackers import params
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.keep import best_and_length, class_vote, finished
from tracktune.trackers.refine import interpolated

KEEP_PARAMETERS = ("sigma_h", "t_min")


class PluginError(TracktuneError):
    """A plug-in failed on one setting. A search records that and goes on."""


@dataclass(frozen=True)
class VideoInfo:
    name: str
    length: int
    size: tuple[int, int] | None
    """Width and height, if the data says."""
    rate: float | None


@dataclass(frozen=True)
class Frame:
    index: int
    """Counted from 0."""
    boxes: FloatArray
    """(n, 4) left, top, width, height."""
    scores: FloatArray
    classes: IntArray
    image: Image | None
    """BGR, if the plug-in sets `needs_images`."""


class OwnBoxes(NamedTuple):
    """What `update` returns if the tracker's boxes are not the detections themselves."""

    ids: ArrayLike
    boxes: ArrayLike
    """(n, 4) left, top, width, height."""


class Plugin(ABC):
    """One instance tracks one sequence."""

    Params: ClassVar[type[params.Params]] = params.Params
    needs_images: ClassVar[bool] = False

    def __init__(self, params: Any, video: VideoInfo) -> None:
        self.params, self.video = params, video

    @abstractmethod
    def update(self, frame: Frame) -> ArrayLike | OwnBoxes:
        """Called for every frame, empty ones too. Return one id for each detection, -1 for none."""


class PluginTracker(Tracker):
    looks_ahead = False

    def __init__(self, plugin: type[Plugin]) -> None:
        self.plugin = plugin
        self.Params = plugin.Params  # type: ignore[misc]
        for name in set(self.Params.names(params.Stage.KEEP)) - set(KEEP_PARAMETERS):
            raise InputError(f"{plugin.__name__}: {name} cannot be a keep parameter; only sigma_h and t_min can.")
        for name, field in self.Params.model_fields.items():
            kinds = _kinds(field.annotation) - {type(None)}
            if field.is_required() or not (kinds <= {int, float} or kinds in ({str}, {bool})):
                raise InputError(
                    f"{plugin.__name__}: the parameter {name} needs a default, and must be a number, a str or a bool "
                    "(or None). Tables and configs hold nothing else."
                )

    def needs_frames(self, params: Any) -> bool:
        return self.plugin.needs_images

    def link(self, selection: Selection, params: Any) -> Tracks:
        answers = self._run(selection, params)
        ids = np.concatenate([np.empty(0, np.int64), *(ids for ids, _ in answers)])
        frame = np.repeat(np.arange(len(answers), dtype=np.int32), [len(ids) for ids, _ in answers])
        track = np.full(len(ids), NONE, np.int32)
        track[ids >= 0] = ranks(ids[ids >= 0])
        if all(boxes is None for _, boxes in answers):
            tracks = finished(selection, track)
        else:
            starts = np.searchsorted(selection.frame, np.arange(len(answers) + 1))
            own = [
                selection.box[starts[at] : starts[at + 1]] if box is None else box
                for at, (_, box) in enumerate(answers)
            ]
            tracks = _tracks_of_own_boxes(selection, Rows.of(frame, np.concatenate(own)), track)
        return interpolated(tracks, selection.sequence.detections, getattr(params, "interpolate", None))

    def _run(self, selection: Selection, params: Any) -> list[tuple[AnyArray, FloatArray | None]]:
        sequence, first = selection.sequence, selection.sequence.first_number
        read = sequence.pixels().reader() if self.plugin.needs_images else None
        starts = np.searchsorted(selection.frame, np.arange(sequence.length + 1)).tolist()
        # Copies, so that a plug-in that writes to its input cannot change another trial.
        boxes, scores, classes = selection.box.copy(), selection.score.copy(), selection.category.copy()
        answers, index = [], 0
        try:
            tracker = self.plugin(params, VideoInfo(sequence.name, sequence.length, sequence.size, sequence.rate))
            for index in range(sequence.length):
                rows = slice(starts[index], starts[index + 1])
                answer = tracker.update(
                    Frame(index, boxes[rows], scores[rows], classes[rows], read(index) if read else None)
                )
                answers.append(_checked(answer, rows.stop - rows.start))
        except (Exception, SystemExit) as error:  # anything can come out of a user's code
            cause = str(error) if isinstance(error, TracktuneError) else f"{type(error).__name__}: {error}"
            raise PluginError(f"{sequence.title}, frame {index + first}: {cause}") from error
        return answers


def _kinds(annotation: Any) -> set[Any]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return set(map(type, parts))
    if origin in (Union, UnionType, Annotated):
        return set().union(*map(_kinds, parts[:1] if origin is Annotated else parts))
    return {annotation}


def _checked(answer: Any, detections: int) -> tuple[AnyArray, FloatArray | None]:
    boxes = np.array(answer.boxes, np.float64).reshape(-1, 4) if isinstance(answer, OwnBoxes) else None
    ids = np.array(answer if boxes is None else answer.ids, np.int64)
    expected = detections if boxes is None else len(boxes)
    if ids.shape != (expected,):
        raise PluginError(f"update returned ids of shape {ids.shape} for {expected} boxes.")
    if boxes is not None and not np.isfinite(boxes).all():
        raise PluginError("update returned a box that is NaN or infinite.")
    given = [identity for identity in ids.tolist() if identity >= 0]
    if len(set(given)) < len(given):
        raise PluginError(f"id {max(given, key=given.count)} appears twice. Each object may have one box per frame.")
    return ids, boxes


def _tracks_of_own_boxes(selection: Selection, rows: Rows, track: IntArray) -> Tracks:
    """Each box borrows its score, class and mask from the detection that it overlaps most, if there is one."""
    wanted = (track != NONE) & (rows.box[:, 2:] > 0).all(axis=1)
    rows, track, detections = rows[wanted], ranks(track[wanted]), selection.sequence.detections
    nearest = best_partners(
        box_overlaps(rows.frame, rows.box, selection.frame, selection.box, ANY_OVERLAP), len(selection)
    )
    found, count = nearest != NONE, int(track.max(initial=NONE)) + 1
    origin = np.full(len(rows), NONE, np.int32)
    origin[found] = selection.index[nearest[found]]
    best, length = best_and_length(track[found], floats(detections.score[origin[found]]), count)
    category = class_vote(track[found], detections.category[origin[found]], count)
    made, source = Rows.of(rows.frame, rows.box, best[track]), ints(len(detections) + np.arange(len(rows)))
    return Tracks(rows.frame, track, source, category, {"sigma_h": best, "t_min": length}, made, origin)
