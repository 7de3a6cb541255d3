"""What a tracker is: a declaration of parameters, and a step that links selected detections."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from tracktune.core.arrays import AnyArray, FloatArray, IntArray
from tracktune.core.cache import Cache
from tracktune.core.overlaps import ANY_OVERLAP, Graph, box_overlaps
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers import params
from tracktune.trackers.model_files import follow_links, model_digest
from tracktune.trackers.params import Role, Stage, Value, Values
from tracktune.trackers.stream import Footage, Stream

Result = TypeVar("Result")
Guard = Callable[[], AbstractContextManager[object]]
"""Gives a context, such as a time limit, in which code that may hang is run."""
MEMO_ENTRIES = 16
"""How many results a `SequenceCache` holds in memory."""


class SequenceCache:
    """A sequence, with what trials have worked out about it and later trials can use."""

    def __init__(self, sequence: Sequence, cache: Cache) -> None:
        self.sequence = sequence
        self.disk = cache
        self._memo: dict[Hashable, Any] = {}

    def memo(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, which is called only if the key is not among those most recently used."""
        result: Result = self._memo.pop(key) if key in self._memo else compute()
        self._memo[key] = result  # a dict keeps its order, so this is now the last entry
        if len(self._memo) > MEMO_ENTRIES:
            least_recent = next(iter(self._memo))
            del self._memo[least_recent]
        return result


class Selection:
    """The detections that the select stage lets through, in frame order. All linkings of them share one instance.

    A row is a place in the selection. `index[row]` is that detection's number among all those of the sequence.
    """

    def __init__(self, sequence_cache: SequenceCache, index: IntArray) -> None:
        self.sequence_cache = sequence_cache
        self.index = index
        self.sequence = sequence_cache.sequence

    def __len__(self) -> int:
        return len(self.index)

    def _chosen(self, column: AnyArray) -> AnyArray:
        if len(column) == len(self.index):  # all are selected, so no copy is needed
            return column
        return column.take(self.index, axis=0)

    @cached_property
    def frame(self) -> IntArray:
        """(rows,) counted from 0."""
        return self._chosen(self.sequence.detections.frame)

    @cached_property
    def box(self) -> FloatArray:
        """(rows, 4) left, top, width, height."""
        return self._chosen(self.sequence.detections.box)

    @cached_property
    def score(self) -> FloatArray:
        """(rows,) on the detector's own scale."""
        return self._chosen(self.sequence.detections.score)

    @cached_property
    def category(self) -> IntArray:
        """(rows,) the class, or NONE where the file has no classes."""
        return self._chosen(self.sequence.detections.category)

    @cached_property
    def successors(self) -> Graph:
        """From each row to the rows of the next frame that it overlaps. An edge's value is their IoU."""
        return box_overlaps(self.frame + 1, self.box, self.frame, self.box, ANY_OVERLAP)


class Tracker(ABC):
    """A tracker: its parameters, its traits, its default space, and the step that links detections."""

    Params: ClassVar[type[params.Params]]
    looks_ahead: ClassVar[bool] = True
    """Whether a frame's links can depend on later frames."""
    links_together: ClassVar[bool] = False
    """Whether `prepare` saves so much that batches should be as large as possible."""
    links_slowly: ClassVar[bool] = False
    """Whether a linking costs far more than scoring it, so that none should be run twice or only for a chart."""
    sees_all_classes: ClassVar[bool] = False
    """Whether it links all classes in one run. Otherwise, where the rules keep them apart, each gets its own."""
    may_crash: ClassVar[bool] = False
    """Whether it can hang or end its process. It then runs in a worker, under a timeout, and a trial can fail."""
    uses_second_detections: ClassVar[bool] = False
    """Whether it reads `Sequence.second_detections`, where there are any."""
    without_frames: ClassVar[Values] = {}
    """The values, as a spec writes them, with which a tracker that reads pixels by default reads none."""
    online = False
    """Whether it gives only what a live system would see. Then no stage may read a later frame."""

    @cached_property
    def as_online(self) -> Self:
        """The same tracker under `online: true`, which fills no gaps. It must not look ahead."""
        tracker = copy.copy(self)
        tracker.online = True
        if gap_fill := self.parameter_with(Role.GAP_FILL):
            tracker.Params = self.Params.without_gap_fill(gap_fill)  # type: ignore[misc]
        return tracker

    @cached_property
    def roles(self) -> dict[str, Role]:
        """The role of each parameter that has one."""
        return {name: declared.role for name, declared in self.Params.declarations().items() if declared.role}

    @cached_property
    def link_parameters(self) -> tuple[str, ...]:
        """The parameters that `link` reads. Settings that agree in these and in their selection share a linking."""
        return self.Params.names(Stage.LINK)

    def parameter_with(self, role: Role) -> str | None:
        """The name of the parameter that has this role, if there is one."""
        return next((name for name in self.roles if self.roles[name] is role), None)

    def default_space(self, rules: Rules | None = None) -> dict[str, Any]:
        """The range of each parameter that is searched unless a spec says otherwise, written as in a spec.

        Args:
            rules: The rules that will score the search, once they are known.
        """
        declarations = self.Params.declarations()
        ranges = {name: declared.search for name, declared in declarations.items() if declared.search is not None}
        if rules is None:
            return ranges
        score_floor = self.parameter_with(Role.SCORE_FLOOR)
        if rules.thresholds and score_floor:
            ranges.pop(score_floor, None)  # the protocol sweeps it
        gap_fill = self.parameter_with(Role.GAP_FILL)
        if rules.masks and gap_fill:
            longest_gap = self.Params.model_fields[gap_fill].default
            if longest_gap:  # a mask that is moved across a gap seldom fits, so also try without
                ranges.setdefault(gap_fill, [0, longest_gap])
        return ranges

    def starting_space(self, sequences: list[Sequence]) -> dict[str, Any]:
        """The space that `init` writes: the default one, with whatever it takes to run on these sequences."""
        ranges = self.default_space(sequences[0].rules)
        if not all(sequence.has_all_frames for sequence in sequences):
            ranges |= self.without_frames
        return ranges

    def remarks(self, sequences: list[Sequence]) -> list[str]:
        """What `init` says, and writes into the spec, about how these sequences suit the tracker."""
        if all(sequence.has_all_frames for sequence in sequences):
            return []
        return [
            f"Not every sequence has frames, so the spec pins `{name}: {value}`. To use frames, give --frames."
            for name, value in self.without_frames.items()
        ]

    def model_file(self, name: str, value: Value, folder: Path = Path()) -> Path | None:
        """The file that this value of a parameter names, looked for relative to `folder`; None if it names none."""
        if self.roles.get(name) is not Role.MODEL_FILE:
            return None
        if not isinstance(value, str) or not value.endswith(".onnx"):
            return None
        path = folder / Path(value).expanduser()
        return follow_links(path) if path.is_file() else None

    def model_digests(self, params: Any) -> dict[str, str]:
        """For the path of each model file that this setting names, the digest of that model with its weights."""
        paths = [self.model_file(name, getattr(params, name)) for name in self.roles]
        return {str(path): model_digest(path) for path in paths if path}

    def located(self, name: str, value: Value, folder: Path) -> Value:
        """A model file's path, made absolute; any other value as it is."""
        path = self.model_file(name, value, folder)
        return str(path) if path else value

    def needs_frames(self, params: Any) -> bool:
        """Whether this setting reads pixels."""
        return False

    def uses_image_size(self, params: Any) -> bool:
        """Whether this setting clips boxes to the image. Without the size, it clips only at the left and the top."""
        return False

    def check(self, params: Any) -> str:
        """Refuse a setting that would fail later.

        Returns:
            A text that changes with whatever the result depends on beside data, parameters and tracktune's own code:
            a model's digest, a library's version.

        Raises:
            InputError: The setting needs something that is missing or broken.
        """
        return " ".join(self.model_digests(params).values())

    def prepare(self, settings: list[tuple[Selection, Any]], searching: bool) -> None:  # noqa: B027
        """See all the settings that are about to be linked on one sequence. This may only save time.

        Args:
            settings: The arguments of the calls of `link` that will follow.
            searching: Whether they belong to a search, so that work which only later searches need may pay.
        """

    @abstractmethod
    def link(self, selection: Selection, params: Any) -> Tracks:
        """Link the selected detections into tracks.

        Keep parameters have no effect here. All tracks are returned, with the `limits` that the keep stage reads.
        """

    def link_guarded(self, selection: Selection, params: Any, guard: Guard) -> Tracks:
        """As `link`, with the code that may hang, and only that, inside the guard."""
        return self.link(selection, params)

    def stream(self, params: Any, footage: Footage) -> Stream:
        """Start tracking a video frame by frame. Only a tracker that does not look ahead can."""
        raise TypeError(f"{type(self).__name__} looks ahead.")
