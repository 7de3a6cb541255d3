"""The select stage: non-maximum suppression, the depth-aware filter, then the score threshold."""

import numpy as np

from tracktune.core.arrays import BoolArray, FloatArray, IntArray, ints, wide
from tracktune.core.compiled import inner, kernel
from tracktune.core.indexing import frame_end
from tracktune.core.nearby import Corners
from tracktune.core.overlaps import corners
from tracktune.core.sequence import Sequence
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.params import Params, Role, Stage, param, quantiles
from tracktune.trackers.stream import Footage

TH_L_DOC = "Score needed by far objects, whose bottom edge is at or above `y_l`. Raise it to drop more of them."
TH_H_DOC = "Score needed by near objects, whose bottom edge is at or below `y_h`. Raise it to drop more of them."
SIGMA_L_DOC = "Score that a detection needs to be used. Raise it to drop false detections."


class SelectParams(Params):
    """The parameters of the select stage, which the built-in trackers inherit."""

    nms_t: float | None = param(
        None,
        ge=0,
        le=1,
        stage=Stage.SELECT,
        doc="Share of a box that a better one may cover before it is dropped. Lower it to drop more duplicates.",
    )
    th_l: float | None = param(None, role=Role.SCORE_THRESHOLD, stage=Stage.SELECT, doc=TH_L_DOC)
    th_h: float | None = param(None, role=Role.SCORE_THRESHOLD, stage=Stage.SELECT, doc=TH_H_DOC)
    y_l: float | None = param(
        None,
        stage=Stage.SELECT,
        variant=True,
        doc="Pixel row for `th_l`. Unset: the mean bottom edge of the sequence's detections; online, of those so far.",
    )
    y_h: float | None = param(
        None, stage=Stage.SELECT, variant=True, doc="Pixel row for `th_h`. Unset: the middle of the frame."
    )
    sigma_l: float = param(0.0, role=Role.SCORE_FLOOR, stage=Stage.SELECT, search=quantiles(10), doc=SIGMA_L_DOC)


def select(sequence_cache: SequenceCache, params: Params, floor: float | None, online: bool = False) -> IntArray:
    """(selected,) the numbers of the detections to link, rising.

    Args:
        sequence_cache: The sequence.
        params: Those of any tracker. Only `SelectParams` have a say here.
        floor: The score threshold of a benchmark that sweeps one. It takes the place of `sigma_l`.
        online: Whether a detection's fate may depend only on the frames so far.
    """
    detections = sequence_cache.sequence.detections
    if isinstance(params, SelectParams) and floor is None:
        floor = params.sigma_l
    chosen = detections.score >= (-np.inf if floor is None else floor)
    if isinstance(params, SelectParams):
        if params.nms_t is not None:
            chosen &= _nms_survivors(sequence_cache, params.nms_t)
        if len(detections) and _filters_by_depth(params):
            chosen &= detections.score >= depth_thresholds(sequence_cache.sequence, params, online)
    return ints(np.flatnonzero(chosen))


class FrameSelector:
    """The select stage for one frame after another. It chooses what `select` chooses online."""

    def __init__(self, params: SelectParams, footage: Footage) -> None:
        self._params = params
        self._size = footage.size
        self._place_of_class: dict[int, int] = {}
        self._totals = np.zeros((0, 2))

    def chosen(self, box: FloatArray, score: FloatArray, category: IntArray) -> BoolArray:
        """(n,) which of the next frame's (n, 4) boxes to link. Each class is selected as if it were alone."""
        params = self._params
        chosen = score >= params.sigma_l
        if params.nms_t is not None:
            by_class = ints(np.lexsort((-score, category)))
            chosen &= _suppress(category.take(by_class), box, by_class, params.nms_t)
        if _filters_by_depth(params):
            chosen &= score >= self._depth_thresholds(box[:, 1] + box[:, 3], category)
        return chosen

    def _depth_thresholds(self, bottom: FloatArray, category: IntArray) -> FloatArray:
        far, near = _far_and_near(self._params)
        if far == near:
            return np.full(len(bottom), far)
        y_l = (
            self._mean_so_far(bottom, category) if self._params.y_l is None else np.full(len(bottom), self._params.y_l)
        )
        y_h = self._params.y_h
        if y_h is None:
            assert self._size is not None, "see needs_image_size"
            y_h = self._size[1] / 2
        return _between(bottom, y_l, y_h, far, near)

    def _mean_so_far(self, bottom: FloatArray, category: IntArray) -> FloatArray:
        places = self._place_of_class
        place = ints([places.setdefault(number, len(places)) for number in category.tolist()])
        if len(places) > len(self._totals):
            self._totals = np.concatenate([self._totals, np.zeros((len(places), 2))])
        return _running_mean(np.zeros(len(bottom), np.int32), bottom, place, self._totals)


def needs_image_size(params: Params) -> bool:
    """Whether the depth-aware filter has two different thresholds, and must find the middle of the frame for `y_h`."""
    if not isinstance(params, SelectParams) or params.y_h is not None:
        return False
    return params.th_l is not None and params.th_h is not None and params.th_l != params.th_h


def depth_thresholds(sequence: Sequence, params: SelectParams, online: bool) -> FloatArray:
    """(detections,) the score that each needs, by Eq. 1 of Yuan et al.

    If only one of `th_l` and `th_h` is set, it holds everywhere. Of `y_l` and `y_h`, the row that is higher in the
    image gets `th_l`, whichever of the two it is.
    """
    far, near = _far_and_near(params)
    bottom = sequence.detections.bottom
    if far == near:
        return np.full(len(bottom), far)
    if params.y_l is not None:
        y_l = np.full(len(bottom), params.y_l)
    elif online:
        y_l = _running_mean(sequence.detections.frame, bottom, np.zeros(len(bottom), np.int32), np.zeros((1, 2)))
    else:
        y_l = np.full(len(bottom), bottom.mean())
    y_h = sequence.image_size()[1] / 2 if params.y_h is None else params.y_h
    return _between(bottom, y_l, y_h, far, near)


def _filters_by_depth(params: SelectParams) -> bool:
    return params.th_l is not None or params.th_h is not None


def _far_and_near(params: SelectParams) -> tuple[float, float]:
    thresholds = [threshold for threshold in (params.th_l, params.th_h) if threshold is not None]
    return thresholds[0], thresholds[-1]


@kernel
def _between(bottom: FloatArray, y_l: FloatArray, y_h: float, far: float, near: float) -> FloatArray:
    """(n,) `far` above both rows, `near` below both, and a straight line between. Each box has its own `y_l`."""
    thresholds = np.empty(len(bottom), np.float64)
    for row, edge in enumerate(bottom):
        upper = min(y_l[row], y_h)
        lower = max(y_l[row], y_h)
        if edge <= upper:
            thresholds[row] = far
        elif edge >= lower:
            thresholds[row] = near
        else:
            thresholds[row] = (near - far) / (lower - upper) * (edge - upper) + far
    return thresholds


@kernel
def _running_mean(frame: IntArray, bottom: FloatArray, group: IntArray, totals: FloatArray) -> FloatArray:
    """(n,) for each box, the mean bottom edge of its group's boxes up to the end of its frame.

    `totals` is (groups, 2): the sum and the count of earlier boxes. These boxes are added to it.
    """
    mean = np.empty(len(frame), np.float64)
    first = wide(0)
    while first < len(frame):
        end = frame_end(frame, first)
        for row in range(first, end):
            totals[group[row], 0] += bottom[row]
            totals[group[row], 1] += 1.0
        for row in range(first, end):
            mean[row] = totals[group[row], 0] / totals[group[row], 1]
        first = end
    return mean


def _nms_survivors(sequence_cache: SequenceCache, nms_t: float) -> BoolArray:
    detections = sequence_cache.sequence.detections
    best_first = sequence_cache.memo("best first", lambda: ints(np.lexsort((-detections.score, detections.frame))))
    return sequence_cache.memo(("nms", nms_t), lambda: _suppress(detections.frame, detections.box, best_first, nms_t))


@inner
def _covered_share(box: Corners, other: Corners) -> float:
    """The share of `box` that `other` covers. Sides count one extra pixel, as they did for the published results."""
    width = max(0.0, min(box[2], other[2]) - max(box[0], other[0]) + 1.0)
    height = max(0.0, min(box[3], other[3]) - max(box[1], other[1]) + 1.0)
    return width * height / ((box[2] - box[0] + 1.0) * (box[3] - box[1] + 1.0))


@kernel
def _suppress(frame: IntArray, box: FloatArray, best_first: IntArray, nms_t: float) -> BoolArray:
    """Whether each box survives: whether no better survivor of its frame covers more than `nms_t` of it.

    `best_first` has the rows frame by frame, and within a frame by falling score. `frame` is in that order too. For a
    single frame it can have the classes, which are then suppressed apart.
    """
    survives = np.zeros(len(frame), np.bool_)
    survivors = np.empty(len(frame), np.int32)  # of one frame at a time
    first = wide(0)
    while first < len(frame):
        end = frame_end(frame, first)
        survivor_count = 0
        for row in best_first[first:end]:
            own = corners(box, row)
            passed = 0
            while passed < survivor_count and _covered_share(own, corners(box, survivors[passed])) <= nms_t:
                passed += 1
            if passed == survivor_count:
                survives[row] = True
                survivors[survivor_count] = row
                survivor_count += 1
        first = end
    return survives
