"""Runs a user's own tracker like a built-in one."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import create_model, model_validator

from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Guard, Selection, Tracker
from tracktune.trackers.params import Params, Role, Stage
from tracktune.trackers.plugins.answers import Answer, PluginError, checked_answer, rows_by_frame, tracks_of_answers
from tracktune.trackers.plugins.interface import Frame, Plugin, VideoInfo
from tracktune.trackers.plugins.stream import PluginStream
from tracktune.trackers.stages.keep import Confirmation
from tracktune.trackers.stages.refine import interpolated
from tracktune.trackers.stream import Footage, Stream

KEEP_PARAMETERS = ("sigma_h", "t_min")
"""The keep parameters that tracktune can apply to a plug-in's tracks."""
USUAL_ROLES = {
    "sigma_l": Role.SCORE_FLOOR,
    "sigma_h": Role.SCORE_THRESHOLD,
    "interpolate": Role.GAP_FILL,
}
"""A plug-in's parameter of one of these names means what it does in the built-in trackers."""


class PluginTracker(Tracker):
    """A `Plugin` class as a `Tracker`.

    Args:
        plugin: The user's class.
        own_imports: Gives the context in which all of the user's code runs.
        may_import_later: Says whether the code that has been loaded so far still needs that context.

    Raises:
        InputError: The plug-in has a parameter that tracktune cannot apply or store.
    """

    looks_ahead = False
    links_slowly = True
    sees_all_classes = True
    may_crash = True

    def __init__(
        self,
        plugin: type[Plugin],
        own_imports: Guard = nullcontext,
        may_import_later: Callable[[], bool] = lambda: True,
    ) -> None:
        plugin.Params.model_rebuild(raise_errors=False)  # now, while its annotations can be looked up in its module
        _check_parameters(plugin)
        self.plugin = plugin
        self.Params = _validating_in(own_imports, plugin.Params)  # type: ignore[misc]
        self._own_imports = own_imports
        self._may_import_later = may_import_later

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
        tracks = tracks_of_answers(selection, self._run(selection, params, guard), self.online)
        if self.online:
            return tracks
        gap_fill = self.parameter_with(Role.GAP_FILL)
        longest_gap = getattr(params, gap_fill) if gap_fill else None
        detections = selection.sequence.detections
        tracks = interpolated(tracks, detections, longest_gap)
        return tracks.split_by_class(detections) if selection.sequence.rules.keeps_classes_apart else tracks

    def stream(self, params: Any, footage: Footage) -> Stream:
        video = VideoInfo(name="live", length=None, size=footage.size, rate=footage.rate)
        with self._own_imports():
            plugin = self.plugin(self._own_params(params), video)
        thresholds = {name: getattr(params, name) for name in self.Params.names(Stage.KEEP)}
        # Swapping the program's modules for the plug-in's costs more than tracking a frame.
        own_imports = self._own_imports if self._may_import_later() else nullcontext
        return PluginStream(plugin, own_imports, Confirmation(**thresholds))

    def _own_params(self, params: Params) -> Params:
        """The setting as the plug-in sees it."""
        # One run serves every keep setting, so it must not see the one that happens to come with it.
        keep_defaults = {name: self.Params.model_fields[name].default for name in self.Params.names(Stage.KEEP)}
        params = params.model_copy(update=keep_defaults)
        # The user's own class, since the subclass that `_validating_in` makes cannot be pickled.
        object.__setattr__(params, "__class__", self.plugin.Params)
        return params

    def _run(self, selection: Selection, params: Any, guard: Guard) -> list[Answer]:
        """A new instance's answer for each frame. Whatever goes wrong in it is raised as a `PluginError`."""
        sequence = selection.sequence
        length = None if self.online else sequence.length
        video = VideoInfo(name=sequence.name, length=length, size=sequence.size, rate=sequence.frame_rate)
        read = sequence.pixels().reader() if self.plugin.needs_images else None
        frame_rows = rows_by_frame(selection)
        # Copies, so that a plug-in that writes to its input cannot change another trial.
        boxes = selection.box.copy()
        scores = selection.score.copy()
        classes = selection.category.copy()
        if self.online:  # a stream is given corners, so round the sizes as it does
            boxes[:, 2:] = (boxes[:, :2] + boxes[:, 2:]) - boxes[:, :2]
        params = self._own_params(params)
        answers = []
        index = 0
        # Our own kernels are compiled outside the guard, so that they never count against a timeout.
        with self._own_imports(), guard():
            try:
                tracker = self.plugin(params, video)
                for index, rows in enumerate(frame_rows):
                    image = read(index) if read else None
                    frame = Frame(index, boxes=boxes[rows], scores=scores[rows], classes=classes[rows], image=image)
                    answers.append(checked_answer(tracker.update(frame), detections=rows.stop - rows.start))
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
