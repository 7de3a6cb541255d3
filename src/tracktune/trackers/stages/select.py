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

TH_L_DOC = "Score needed by far objects, whose bottom edge is at or above `y_l`."
TH_H_DOC = "Score needed by near objects, whose bottom edge is at or below `y_h`."
SIGMA_L_DOC = "Score that a detection needs to be used. Raise it to drop false detections."


class SelectParams(Params):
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
        doc="Pixel row for `th_l`. Unset: the mean bottom edge of the sequence's detections.",
    )
    y_h: float | None = param(
        None, stage=Stage.SELECT, variant=True, doc="Pixel row for `th_h`. Unset: the middle of the frame."
    )
    sigma_l: float = param(0.0, role=Role.SCORE_FLOOR, stage=Stage.SELECT, search=quantiles(10), doc=SIGMA_L_DOC)


def select(sequence_cache: SequenceCache, params: Params, floor: float | None) -> IntArray:
    """The detections to link. A benchmark that sweeps a score `floor` puts it in the place of sigma_l."""
    detections = sequence_cache.sequence.detections
    if isinstance(params, SelectParams) and floor is None:
        floor = params.sigma_l
    chosen = detections.score >= (-np.inf if floor is None else floor)
    if isinstance(params, SelectParams):
        if (nms_t := params.nms_t) is not None:
            order = sequence_cache.memo("best first", lambda: ints(np.lexsort((-detections.score, detections.frame))))
            chosen &= sequence_cache.memo(
                ("nms", nms_t), lambda: _suppress(detections.frame, detections.box, order, nms_t)
            )
        if len(detections) and (params.th_l is not None or params.th_h is not None):
            chosen &= detections.score >= depth_thresholds(sequence_cache.sequence, params)
    return ints(np.flatnonzero(chosen))


def needs_image_size(params: Params) -> bool:
    return isinstance(params, SelectParams) and params.y_h is None and len({params.th_l, params.th_h} - {None}) == 2


def depth_thresholds(sequence: Sequence, params: SelectParams) -> FloatArray:
    """Eq. 1 of Yuan et al. The row that is higher in the image always gets th_l, whichever of the two it is."""
    given = [threshold for threshold in (params.th_l, params.th_h) if threshold is not None]
    far, near, bottom = given[0], given[-1], sequence.detections.bottom
    if far == near:
        return np.full(len(bottom), far)
    y_l = float(bottom.mean()) if params.y_l is None else params.y_l
    y_h = sequence.image_size()[1] / 2 if params.y_h is None else params.y_h
    upper, lower = sorted((y_l, y_h))
    return np.where(bottom <= upper, far, np.interp(bottom, (upper, lower), (far, near)))


@inner
def _covered_share(box: Corners, other: Corners) -> float:
    """Sides count one extra pixel, as in the code behind the published figures."""
    width = max(0.0, min(box[2], other[2]) - max(box[0], other[0]) + 1.0)
    height = max(0.0, min(box[3], other[3]) - max(box[1], other[1]) + 1.0)
    return width * height / ((box[2] - box[0] + 1.0) * (box[3] - box[1] + 1.0))


@kernel
def _suppress(frame: IntArray, box: FloatArray, best_first: IntArray, nms_t: float) -> BoolArray:
    survives, kept = np.zeros(len(frame), np.bool_), np.empty(len(frame), np.int32)
    first = wide(0)
    while first < len(frame):
        end, count = frame_end(frame, first), 0
        for row in best_first[first:end]:
            own, at = corners(box, row), 0
            while at < count and _covered_share(own, corners(box, kept[at])) <= nms_t:
                at += 1
            if at == count:
                survives[row], kept[count] = True, row
                count += 1
        first = end
    return survives
