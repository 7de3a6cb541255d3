"""Puts any embedder's similarities on one scale, which is measured on the sequence itself, without its truth.

Two kinds of pairs need no labels. Boxes that follow each other closely from frame to frame show the same object, and
boxes that lie apart on one frame show different objects. They calibrate the features in two steps:

1. The directions in which one object's features vary, with its pose and with what is behind or before it, are shrunk.
   That is within-class covariance normalisation.
2. Cosines are mapped along a straight line, so that the median for different objects is 0, and that for the same
   object on consecutive frames is 1.
"""

import math
from dataclasses import dataclass

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, FloatArray, IntArray, ints
from tracktune.core.compiled import kernel
from tracktune.core.indexing import grouped
from tracktune.core.rows import Rows
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.stages.keep import count_tracks
from tracktune.trackers.stages.tracklets import Candidates, Similarity, build_tracklets, cosine, no_features
from tracktune.trackers.tpm.embedding import embeddings, open_embedder

SURE_OVERLAP = 0.6
"""The overlap with a predicted box from which a detection is taken to show the same object."""
FEWEST_PAIRS = 10
"""Of each kind. A sequence with fewer is not calibrated."""
LEAST_CONTRAST = 0.05
"""Nor is one whose two kinds of pairs are closer than this in their median cosines: all its objects look the same."""
UNCALIBRATED_CENTRING = 0.5
"""What such a sequence gets instead."""
MOST_SAMPLES = 2048
"""Detections from which the variation within objects is estimated."""
SHRINKAGE = 0.3
"""Added to the variance in each direction, in mean variances, so that directions which hardly vary are not blown up."""

Pairs = tuple[IntArray, IntArray]
"""The first and the second row of each pair."""


@dataclass(frozen=True)
class Appearance:
    """What a sequence's detections look like, and the scale of their similarity: (cosine - `unlike`) / `contrast`."""

    features: AnyArray
    """(detections, dimensions) float32 unit vectors, or zeros for a detection that is off the image."""
    unlike: float = 0.0
    """The usual cosine of two different objects."""
    contrast: float = 1.0
    """How much higher the usual cosine of one object on consecutive frames is."""
    is_calibrated: bool = False
    """If not, the similarity is the plain cosine."""

    def similarities(self, features: AnyArray, first: IntArray, second: IntArray) -> FloatArray:
        """(pairs,) for pairs of rows of these (any, dimensions) features, such as those of tracklets."""
        return (_cosines(features, first, second) - self.unlike) / self.contrast


def appearance_of(sequence_cache: SequenceCache, embedder_name: str | None, centring: float | None) -> Appearance:
    """The features of all the sequence's detections, ready to be compared.

    Args:
        sequence_cache: The sequence.
        embedder_name: With None, the features have no dimensions.
        centring: The share of the sequence's mean feature to remove. With None, they are calibrated instead.
    """
    detections = sequence_cache.sequence.detections
    if embedder_name is None or not len(detections):
        return Appearance(no_features())
    embedder = open_embedder(embedder_name)

    def prepare() -> Appearance:
        features = embeddings(sequence_cache, embedder)
        return calibrated(features, detections) if centring is None else _centred(features, centring)

    return sequence_cache.memo(("appearance", embedder.identity, centring), prepare)


def calibrated(features: AnyArray, detections: Rows) -> Appearance:
    """The (detections, dimensions) unit vectors after both steps, or only centred where the sequence allows none."""
    with_crop = ints(np.flatnonzero(features.any(axis=1)))
    tracklet = _sure_tracklets(detections, with_crop)
    same = _consecutive_pairs(with_crop, tracklet)
    different = _simultaneous_pairs(detections, with_crop)
    if min(len(same[0]), len(different[0])) < FEWEST_PAIRS:
        return _centred(features, UNCALIBRATED_CENTRING)

    # The mean of all detections would be the object itself, where one is mostly alone, and leave nothing of it.
    centre = features[np.union1d(*different)].mean(axis=0)
    whitened = _whitened(features - centre, variation=_deviations(features, with_crop, tracklet))
    whitened = _with_crops_only(whitened, features)
    unlike = float(np.median(_cosines(whitened, *different)))
    alike = float(np.median(_cosines(whitened, *same)))
    if alike - unlike < LEAST_CONTRAST:
        return _centred(features, UNCALIBRATED_CENTRING)
    return Appearance(whitened, unlike=unlike, contrast=alike - unlike, is_calibrated=True)


def unit_rows(features: AnyArray) -> AnyArray:
    """Each row of (any, dimensions) float32 features at a length of 1. A row of zeros stays as it is."""
    length = np.linalg.norm(features, axis=1, keepdims=True)
    return np.asarray(features / np.maximum(length, np.float32(1e-6)))


@kernel
def feature_sums(features: AnyArray, feature_row: IntArray, tracklet: IntArray) -> AnyArray:
    """(tracklets, dimensions) the sum over each tracklet, given each of its rows' place in `features`."""
    count = tracklet.max() + 1 if len(tracklet) else 0
    sums = np.zeros((count, features.shape[1]), np.float32)
    for row, number in enumerate(tracklet):
        place = feature_row[row]
        for dimension in range(features.shape[1]):
            sums[number, dimension] += features[place, dimension]
    return sums


def _centred(features: AnyArray, share: float) -> Appearance:
    """What all crops have in common, such as the light, tells none of them apart."""
    centred = features - np.float32(share) * features.mean(axis=0)
    return Appearance(_with_crops_only(centred, features))


def _with_crops_only(changed: AnyArray, features: AnyArray) -> AnyArray:
    """The changed features as unit vectors. A detection without a crop stays like no other."""
    changed[~features.any(axis=1)] = 0.0
    return unit_rows(changed)


def _sure_tracklets(detections: Rows, rows: IntArray) -> IntArray:
    """(rows,) each one's tracklet by overlap alone, so that no feature vouches for itself."""
    candidates = Candidates(
        frame=detections.frame[rows],
        box=detections.box[rows],
        group=np.zeros(len(rows), np.int32),
        may_start=np.ones(len(rows), np.bool_),
        features=no_features(),
        feature_row=rows,
    )
    return build_tracklets(candidates, Similarity(motion_weight=1.0, floor=SURE_OVERLAP, padding=0.0, margin=0.0))


def _consecutive_pairs(rows: IntArray, tracklet: IntArray) -> Pairs:
    order, _ = grouped(tracklet, count_tracks(tracklet))
    return _neighbours(rows[order], is_pair=np.diff(tracklet[order]) == 0)


def _simultaneous_pairs(detections: Rows, rows: IntArray) -> Pairs:
    """Each row with the next of its frame and class, unless the two overlap: they could then be one object's boxes."""
    rows = rows[np.lexsort((detections.category[rows], detections.frame[rows]))]
    near_corner = detections.box[rows, :2]
    far_corner = near_corner + detections.box[rows, 2:]
    are_apart = ((far_corner[:-1] <= near_corner[1:]) | (far_corner[1:] <= near_corner[:-1])).any(axis=1)
    same_frame = np.diff(detections.frame[rows]) == 0
    same_class = np.diff(detections.category[rows]) == 0
    return _neighbours(rows, is_pair=are_apart & same_frame & same_class)


def _neighbours(rows: IntArray, is_pair: BoolArray) -> Pairs:
    return rows[:-1][is_pair], rows[1:][is_pair]


def _deviations(features: AnyArray, rows: IntArray, tracklet: IntArray) -> FloatArray:
    """(samples, dimensions) how far detections from all over the sequence are from their tracklet's mean."""
    length = np.bincount(tracklet)
    means = feature_sums(features, rows, tracklet) / length[:, None]
    samples = np.flatnonzero(length[tracklet] > 1)
    samples = samples[:: math.ceil(len(samples) / MOST_SAMPLES)]
    return np.asarray(features[rows[samples]] - means[tracklet[samples]])


def _whitened(features: AnyArray, variation: FloatArray) -> AnyArray:
    """Each principal direction of `variation` is scaled by sqrt(floor / (its variance + floor)); all others by 1."""
    _, singular_values, directions = np.linalg.svd(variation, full_matrices=False)
    variance = singular_values**2
    floor = SHRINKAGE * variance.mean() + 1e-6  # above 0 even where no object ever changes
    removed_share = (1 - np.sqrt(floor / (variance + floor))).astype(np.float32)
    directions = directions.astype(np.float32)
    return np.asarray(features - (features @ directions.T * removed_share) @ directions)


@kernel
def _cosines(features: AnyArray, first: IntArray, second: IntArray) -> FloatArray:
    cosines = np.empty(len(first), np.float64)
    for pair in range(len(first)):
        cosines[pair] = cosine(features, first[pair], second[pair])
    return cosines
