"""What a tracker is: a declaration of parameters, and a step that links selected detections."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from tracktune.core.arrays import AnyArray, FloatArray, IntArray
from tracktune.core.cache import Cache
from tracktune.core.overlaps import ANY_OVERLAP, Graph, box_overlaps
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers import params

Result = TypeVar("Result")
MEMO_ENTRIES = 16


class Scene:
    """A sequence, with what trials have worked out about it and later trials can use."""

    def __init__(self, sequence: Sequence, cache: Cache) -> None:
        self.sequence, self.cache = sequence, cache
        self._memo: dict[Hashable, Any] = {}

    def memo(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        result: Result = self._memo.pop(key) if key in self._memo else compute()
        self._memo[key] = result
        if len(self._memo) > MEMO_ENTRIES:
            del self._memo[next(iter(self._memo))]
        return result


class Selection:
    """The detections that the select stage lets through, in frame order."""

    def __init__(self, scene: Scene, index: IntArray) -> None:
        self.scene, self.index = scene, index
        self.sequence = scene.sequence

    def __len__(self) -> int:
        return len(self.index)

    def _chosen(self, column: AnyArray) -> AnyArray:
        return column if len(column) == len(self.index) else column.take(self.index, axis=0)

    @cached_property
    def frame(self) -> IntArray:
        return self._chosen(self.sequence.detections.frame)

    @cached_property
    def box(self) -> FloatArray:
        return self._chosen(self.sequence.detections.box)

    @cached_property
    def score(self) -> FloatArray:
        return self._chosen(self.sequence.detections.score)

    @cached_property
    def category(self) -> IntArray:
        return self._chosen(self.sequence.detections.category)

    @cached_property
    def successors(self) -> Graph:
        """Each detection's overlaps with those of the next frame."""
        return box_overlaps(self.frame + 1, self.box, self.frame, self.box, ANY_OVERLAP)


class Tracker(ABC):
    Params: ClassVar[type[params.Params]]
    looks_ahead: ClassVar[bool] = True
    """Whether a frame's links can depend on later frames."""
    links_together: ClassVar[bool] = False
    """Whether `prepare` saves so much that batches should be as large as possible."""

    def needs_frames(self, params: Any) -> bool:
        return False

    def check(self, params: Any) -> str:
        """Refuse what would fail later, and name whatever else the result depends on: a model, a library."""
        return ""

    def prepare(self, settings: list[tuple[Selection, Any]], searching: bool) -> None:  # noqa: B027
        """See all the settings that are about to be linked on one sequence. This may only save time."""

    @abstractmethod
    def link(self, selection: Selection, params: Any) -> Tracks:
        """Keep parameters have no effect here; the tracks carry their `limits` instead."""
