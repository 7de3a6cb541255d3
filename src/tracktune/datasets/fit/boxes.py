"""Finds boxes that are written otherwise than they were read: as fractions, corners or centres, or at another scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.core.rows import Rows
from tracktune.datasets.fit.agreement import Agreement, Sample, spread

SCALE_STEP = 0.03
"""The width of the bins in which the logarithms of scales are counted."""
SMALLEST_RESCALING = 0.05
SIMILAR_SIZE = 0.2
"""The logarithm of the factor by which two boxes of one object may differ in size."""
PROBES = 200


class Notation(NamedTuple):
    """A way to write a box as four numbers."""

    words: str
    columns: str
    as_sizes: Callable[[FloatArray], FloatArray]
    """From (n, 4) of such numbers to left, top, width and height."""


def _from_corners(numbers: FloatArray) -> FloatArray:
    return np.hstack([numbers[:, :2], np.maximum(numbers[:, 2:] - numbers[:, :2], 0.0)])


def _from_centres(numbers: FloatArray) -> FloatArray:
    return np.hstack([numbers[:, :2] - numbers[:, 2:] / 2, numbers[:, 2:]])


SIZES = Notation("left, top, width and height", "left,top,width,height", np.asarray)
CORNERS = Notation("two corners", "x1,y1,x2,y2", _from_corners)
CENTRES = Notation("a centre and a size", "cx,cy,width,height", _from_centres)


def are_fractions(rows: Rows) -> bool:
    """Whether the boxes are fractions of the image, and not pixels."""
    box = rows.box[spread(len(rows), PROBES)]
    return bool(np.quantile(box, 0.9) <= 1 and np.median(box[:, 2:]) < 1)  # some boxes reach outside the image


def notation_of_fractions(sample: Sample) -> Notation:
    """The notation in which the rows, which are fractions, fit the truth best at some scale."""

    def fit(notation: Notation) -> float:
        _, agreement = best_scale(sample.with_boxes(rows=notation.as_sizes(sample.rows.box)))
        return agreement.fit

    return max((SIZES, CORNERS, CENTRES), key=fit)


def can_only_be_corners(rows: Rows, size: tuple[int, int] | None) -> bool:
    """Whether the boxes show by themselves that they are corners, as they must if both sides have that fault."""
    box = rows.box[spread(len(rows), limit=1000)]
    if not (box[:, 2:] > box[:, :2]).all():
        return False
    if size:
        limit = 1.1 * np.array(size)
        if (box[:, 2:] <= limit).all() and (box[:, :2] + box[:, 2:] > limit).any(axis=1).mean() > 0.25:
            return True
    # A real width does not grow in step with the left edge, for several objects all over the image.
    as_corners = _from_corners(box)
    is_spread_out = np.ptp(box[:, 0]) > 3 * np.median(as_corners[:, 2])
    return bool(len(box) >= 20 and is_spread_out and as_corners[:, 2].std() < 0.7 * box[:, 2].std())


def best_scale(sample: Sample) -> tuple[tuple[float, float], Agreement]:
    """The factors for x and y that bring the rows nearest to the truth, and the agreement that they give.

    Each pair of a row and a truth box of its frame votes for the factors between their lower right corners, if their
    sizes differ by about those too.
    """
    box, truth_box = _pairs(sample)
    with np.errstate(divide="ignore", invalid="ignore"):
        of_corners = np.log((truth_box[:, :2] + truth_box[:, 2:]) / (box[:, :2] + box[:, 2:]))
        of_sizes = np.log(truth_box[:, 2:] / box[:, 2:])
        votes = of_corners[(np.abs(of_corners - of_sizes) < SIMILAR_SIZE).all(axis=1)]
    log_scale = _peak(votes, SCALE_STEP)
    if np.abs(log_scale).max() < SMALLEST_RESCALING:
        return (1.0, 1.0), Agreement()
    x, y = np.exp(log_scale)
    return (float(x), float(y)), sample.with_boxes(rows=sample.rows.box * [x, y, x, y]).agreement()


def fit_if_moved(sample: Sample) -> float:
    """The fit once all rows are moved alike: by so many pixels, or by a share of their sizes.

    Boxes that are simply misplaced fit somewhat better at another time or scale too, but not as well as this.
    """
    box, truth_box = _pairs(sample)
    with np.errstate(divide="ignore", invalid="ignore"):
        is_similar = (np.abs(np.log(truth_box[:, 2:] / box[:, 2:])) < SIMILAR_SIZE).all(axis=1)
    if not is_similar.any():
        return 0.0
    sizes = box[is_similar, 2:]
    moves = (truth_box - box)[is_similar, :2]
    in_pixels = _peak(moves, step=0.1 * float(np.median(sizes)))
    in_sizes = _peak(moves / sizes, step=0.1)
    corner, size = np.hsplit(sample.rows.box, 2)
    moved = (np.hstack([corner + move, size]) for move in (in_pixels, in_sizes * size))
    return max(sample.with_boxes(rows=rows).agreement().fit for rows in moved)


def _pairs(sample: Sample) -> tuple[FloatArray, FloatArray]:
    """Two (pairs, 4): the boxes of some rows, and beside each of them every truth box of its frame."""
    rows = sample.rows[spread(len(sample.rows), PROBES)]
    row, truth = np.nonzero(rows.frame[:, None] == sample.truth.frame)
    return rows.box[row], sample.truth.box[truth]


def _peak(votes: FloatArray, step: float) -> FloatArray:
    """(2,) the middle of the densest place among (n, 2) votes, in bins of this width; 0 without votes."""
    if not len(votes):
        return np.zeros(2)
    bins, counts = np.unique(np.rint(votes / step), axis=0, return_counts=True)
    is_near_peak = (np.abs(votes / step - bins[counts.argmax()]) <= 1).all(axis=1)
    return np.asarray(np.median(votes[is_near_peak], axis=0))
