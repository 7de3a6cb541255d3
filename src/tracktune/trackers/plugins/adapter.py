"""Runs a user's own tracker like a built-in one."""

from contextlib import nullcontext
from functools import cached_property
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, IntArray, floats, ints, ranks
from tracktune.core.assignment import best_partners
from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks
from tracktune.trackers import params
from tracktune.trackers.base import Guard, Selection, Tracker
from tracktune.trackers.params import Role
from tracktune.trackers.plugins.interface import Frame, OwnBoxes, Plugin, VideoInfo
from tracktune.trackers.stages.keep import best_and_length, class_vote, finished
from tracktune.trackers.stages.refine import interpolated

KEEP_PARAMETERS = ("sigma_h", "t_min")
USUAL_ROLES = {
    "sigma_l": Role.SCORE_FLOOR,
    "sigma_h": Role.SCORE_THRESHOLD,
    "interpolate": Role.GAP_FILL,
}
"""A plug-in's parameter of one of these names means what it does in the built-in trackers."""


class PluginError(TracktuneError):
    """A plug-in failed on one setting. A search records that and goes on."""


class PluginTracker(Tracker):
    looks_ahead = False
    links_slowly = True
    may_crash = True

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

    @cached_property
    def roles(self) -> dict[str, Role]:
        """Without a declared role, a parameter has that of its name, and any text may name a model file."""
        roles = {}
        for name, field in self.Params.model_fields.items():
            implied = Role.MODEL_FILE if str in _kinds(field.annotation) else USUAL_ROLES.get(name)
            if role := self.Params.declarations()[name].role or implied:
                roles[name] = role
        return roles

    def needs_frames(self, params: Any) -> bool:
        return self.plugin.needs_images

    def link(self, selection: Selection, params: Any) -> Tracks:
        return self.link_guarded(selection, params, nullcontext)

    def link_guarded(self, selection: Selection, params: Any, guard: Guard) -> Tracks:
        answers = self._run(selection, params, guard)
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
        gap_fill = self.parameter_with(Role.GAP_FILL)
        return interpolated(tracks, selection.sequence.detections, getattr(params, gap_fill) if gap_fill else None)

    def _run(self, selection: Selection, params: Any, guard: Guard) -> list[tuple[AnyArray, FloatArray | None]]:
        sequence, first = selection.sequence, selection.sequence.first_number
        read = sequence.pixels().reader() if self.plugin.needs_images else None
        starts = np.searchsorted(selection.frame, np.arange(sequence.length + 1)).tolist()
        # Copies, so that a plug-in that writes to its input cannot change another trial.
        boxes, scores, classes = selection.box.copy(), selection.score.copy(), selection.category.copy()
        answers, index = [], 0
        with guard():  # our own kernels are compiled outside it, so that they never count against a timeout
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
