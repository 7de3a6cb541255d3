"""Runs a user's own tracker like a built-in one."""

from contextlib import nullcontext
from functools import cached_property
from itertools import pairwise
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np
from pydantic import create_model, model_validator

from tracktune.core.arrays import NONE, AnyArray, FloatArray, IntArray, floats, ints, ranks
from tracktune.core.assignment import best_partners
from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Guard, Selection, Tracker
from tracktune.trackers.params import Params, Role, Stage
from tracktune.trackers.plugins.interface import Frame, OwnBoxes, Plugin, VideoInfo
from tracktune.trackers.stages.keep import class_vote, count_tracks, finished, keep_limits
from tracktune.trackers.stages.refine import interpolated

KEEP_PARAMETERS = ("sigma_h", "t_min")
"""The keep parameters that tracktune can apply to a plug-in's tracks."""
USUAL_ROLES = {
    "sigma_l": Role.SCORE_FLOOR,
    "sigma_h": Role.SCORE_THRESHOLD,
    "interpolate": Role.GAP_FILL,
}
"""A plug-in's parameter of one of these names means what it does in the built-in trackers."""


class PluginError(TracktuneError):
    """A plug-in failed on one setting. A search records that and goes on."""


class _Answer(NamedTuple):
    """What `update` returned for one frame, after it has been checked."""

    ids: AnyArray
    boxes: FloatArray | None
    """None if the ids are for the frame's detections."""


class PluginTracker(Tracker):
    """A `Plugin` class as a `Tracker`.

    Args:
        plugin: The user's class.
        own_imports: Gives the context in which all of the user's code runs.

    Raises:
        InputError: The plug-in has a parameter that tracktune cannot apply or store.
    """

    looks_ahead = False
    links_slowly = True
    sees_all_classes = True
    may_crash = True

    def __init__(self, plugin: type[Plugin], own_imports: Guard = nullcontext) -> None:
        plugin.Params.model_rebuild(raise_errors=False)  # now, while its annotations can be looked up in its module
        _check_parameters(plugin)
        self.plugin = plugin
        self.Params = _validating_in(own_imports, plugin.Params)  # type: ignore[misc]
        self._own_imports = own_imports

    @cached_property
    def link_parameters(self) -> tuple[str, ...]:
        """Also those of the select stage, since a plug-in applies them itself."""
        return self.Params.names(Stage.SELECT) + self.Params.names(Stage.LINK)

    @cached_property
    def roles(self) -> dict[str, Role]:
        """Without a declared role, a parameter has that of its name, and any text may name a model file."""
        roles = {}
        for name, declared in self.Params.declarations().items():
            if declared.role:
                roles[name] = declared.role
            elif str in _value_types(self.Params.model_fields[name].annotation):
                roles[name] = Role.MODEL_FILE
            elif name in USUAL_ROLES:
                roles[name] = USUAL_ROLES[name]
        return roles

    def needs_frames(self, params: Any) -> bool:
        return self.plugin.needs_images

    def link(self, selection: Selection, params: Any) -> Tracks:
        return self.link_guarded(selection, params, nullcontext)

    def link_guarded(self, selection: Selection, params: Any, guard: Guard) -> Tracks:
        tracks = _tracks_of_answers(selection, self._run(selection, params, guard))
        gap_fill = self.parameter_with(Role.GAP_FILL)
        longest_gap = getattr(params, gap_fill) if gap_fill else None
        detections = selection.sequence.detections
        tracks = interpolated(tracks, detections, longest_gap)
        return tracks.split_by_class(detections) if selection.sequence.rules.keeps_classes_apart else tracks

    def _run(self, selection: Selection, params: Any, guard: Guard) -> list[_Answer]:
        """A new instance's answer for each frame. Whatever goes wrong in it is raised as a `PluginError`."""
        sequence = selection.sequence
        video = VideoInfo(name=sequence.name, length=sequence.length, size=sequence.size, rate=sequence.frame_rate)
        read = sequence.pixels().reader() if self.plugin.needs_images else None
        frame_rows = _rows_by_frame(selection)
        # Copies, so that a plug-in that writes to its input cannot change another trial.
        boxes = selection.box.copy()
        scores = selection.score.copy()
        classes = selection.category.copy()
        # One run serves every keep setting, so it must not see the one that happens to come with it.
        keep_defaults = {name: self.Params.model_fields[name].default for name in self.Params.names(Stage.KEEP)}
        params = params.model_copy(update=keep_defaults)
        # The user's own class, since the subclass that `_validating_in` makes cannot be pickled.
        object.__setattr__(params, "__class__", self.plugin.Params)
        answers = []
        index = 0
        # Our own kernels are compiled outside the guard, so that they never count against a timeout.
        with self._own_imports(), guard():
            try:
                tracker = self.plugin(params, video)
                for index, rows in enumerate(frame_rows):
                    image = read(index) if read else None
                    frame = Frame(index, boxes=boxes[rows], scores=scores[rows], classes=classes[rows], image=image)
                    answers.append(_checked(tracker.update(frame), detections=rows.stop - rows.start))
            except (Exception, SystemExit) as error:  # anything can come out of a user's code
                cause = str(error) if isinstance(error, TracktuneError) else f"{type(error).__name__}: {error}"
                raise PluginError(f"{sequence.title}, frame {index + sequence.first_number}: {cause}") from error
        return answers


def _validating_in(context: Guard, kind: type[Params]) -> type[Params]:
    """The same parameters, with the user's validators run in the context. They too may import helpers."""
    decorators = kind.__pydantic_decorators__
    usual_validators = Params.__pydantic_decorators__.field_validators
    if not decorators.model_validators and decorators.field_validators.keys() == usual_validators.keys():
        return kind

    def validate(cls: type[Params], values: Any, handler: Any) -> Any:
        with context():
            return handler(values)

    validators: dict[str, Any] = {"_validate_in_context": model_validator(mode="wrap")(validate)}
    return create_model(kind.__name__, __base__=kind, __validators__=validators)


def _check_parameters(plugin: type[Plugin]) -> None:
    for name in plugin.Params.names(Stage.KEEP):
        if name not in KEEP_PARAMETERS:
            raise InputError(f"{plugin.__name__}: {name} cannot be a keep parameter; only sigma_h and t_min can.")
    for name, field in plugin.Params.model_fields.items():
        types = _value_types(field.annotation) - {type(None)}
        fits_a_column = types <= {int, float} or types in ({str}, {bool})
        if field.is_required() or not fits_a_column:
            raise InputError(
                f"{plugin.__name__}: the parameter {name} needs a default, and must be a number, a str or a bool "
                "(or None). Tables and configs hold nothing else."
            )


def _value_types(annotation: Any) -> set[Any]:
    """The types that a value can have under this annotation: `Literal["a"] | None` gives str and NoneType."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Literal:
        return {type(value) for value in arguments}
    if origin is Annotated:
        return _value_types(arguments[0])
    if origin in (Union, UnionType):
        return {value_type for member in arguments for value_type in _value_types(member)}
    return {annotation}


def _rows_by_frame(selection: Selection) -> list[slice]:
    starts = np.searchsorted(selection.frame, np.arange(selection.sequence.length + 1)).tolist()
    return [slice(first, end) for first, end in pairwise(starts)]


def _checked(returned: Any, detections: int) -> _Answer:
    if isinstance(returned, OwnBoxes):
        boxes = np.array(returned.boxes, np.float64).reshape(-1, 4)
        ids = np.array(returned.ids, np.int64)
        box_count = len(boxes)
    else:
        boxes = None
        ids = np.array(returned, np.int64)
        box_count = detections
    if ids.shape != (box_count,):
        raise PluginError(f"update returned ids of shape {ids.shape} for {box_count} boxes.")
    if boxes is not None and not np.isfinite(boxes).all():
        raise PluginError("update returned a box that is NaN or infinite.")
    given = [identity for identity in ids.tolist() if identity >= 0]
    if len(set(given)) < len(given):
        raise PluginError(f"id {max(given, key=given.count)} appears twice. Each object may have one box per frame.")
    return _Answer(ids, boxes)


def _tracks_of_answers(selection: Selection, answers: list[_Answer]) -> Tracks:
    no_ids = np.empty(0, np.int64)  # a sequence may have no frames, and `concatenate` needs an array
    ids = np.concatenate([no_ids, *(answer.ids for answer in answers)])
    has_track = ids >= 0
    track = np.full(len(ids), NONE, np.int32)
    track[has_track] = ranks(ids[has_track])
    if all(answer.boxes is None for answer in answers):
        return finished(selection, track)

    frame = np.repeat(np.arange(len(answers), dtype=np.int32), [len(answer.ids) for answer in answers])
    boxes = [
        selection.box[rows] if answer.boxes is None else answer.boxes
        for answer, rows in zip(answers, _rows_by_frame(selection), strict=True)
    ]
    return _tracks_of_own_boxes(selection, Rows.of(frame, np.concatenate(boxes)), track)


def _tracks_of_own_boxes(selection: Selection, rows: Rows, track: IntArray) -> Tracks:
    """Each box borrows its score, class and mask from the detection that it is matched to, if there is one."""
    has_area = (rows.box[:, 2:] > 0).all(axis=1)
    wanted = (track != NONE) & has_area
    rows = rows[wanted]
    track = ranks(track[wanted])
    count = count_tracks(track)

    overlaps = box_overlaps(rows.frame, rows.box, selection.frame, selection.box, ANY_OVERLAP)
    partner = best_partners(overlaps, len(selection))
    matched = partner != NONE
    detection = np.full(len(rows), NONE, np.int32)
    detection[matched] = selection.index[partner[matched]]

    detections = selection.sequence.detections
    limits = keep_limits(track[matched], floats(detections.score[detection[matched]]), count)
    best_score = limits["sigma_h"]
    category = class_vote(track[matched], detections.category[detection[matched]], count)
    if selection.sequence.rules.keeps_classes_apart and not matched.any():
        category[:] = _any_class(selection.sequence)  # without a class, false boxes would go unscored
    return Tracks(
        frame=rows.frame,
        track=track,
        source=ints(len(detections) + np.arange(len(rows))),
        category=category,
        limits=limits,
        made=Rows.of(frame=rows.frame, box=rows.box, score=best_score[track]),
        made_from=detection,
    )


def _any_class(sequence: Sequence) -> int:
    if len(sequence.detections):
        return int(sequence.detections.category[0])
    return sequence.truth.classes[0] if sequence.truth else NONE
