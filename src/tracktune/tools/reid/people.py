"""Crops of the truth's objects, and how well features tell those objects apart."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, ranks
from tracktune.core.errors import InputError, listing
from tracktune.core.overlaps import ANY_OVERLAP, box_overlaps, edge_rows
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.datasets.data import Data
from tracktune.datasets.dataset import Dataset
from tracktune.trackers.tpm.embedding import PADDING_BGR, Embedder, crops

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2
FEWEST_IDENTITIES = 4
DEFAULT_RATE = 25.0
MOST_COVERED = 0.5
"""The share of a box that may be covered. Truth goes on behind other objects, and its crop then shows those."""
APART_SECONDS = 1.0
"""Crops that are closer in time than this are nearly the same picture, and finding them proves nothing."""


@dataclass(frozen=True)
class People:
    """Crops of objects, with the object and the moment that each shows."""

    crops: list[AnyArray]
    """Each (height, width, 3)."""
    identity: AnyArray
    """(crops,) counted from 0."""
    time: AnyArray
    """(crops,) in seconds."""

    @property
    def count(self) -> int:
        """The number of objects."""
        return len(np.unique(self.identity))

    def only(self, wanted: BoolArray) -> "People":
        """The `wanted` crops, (crops,), with their objects counted from 0 again."""
        return People(
            crops=[self.crops[index] for index in np.flatnonzero(wanted)],
            identity=ranks(self.identity[wanted]),
            time=self.time[wanted],
        )

    def shuffled(self, run_length: int, random: np.random.Generator) -> AnyArray:
        """(crops,) a random order, in which an object's crops come in runs of about `run_length`."""
        runs = []
        for person in range(self.count):
            own_crops = random.permutation(np.flatnonzero(self.identity == person))
            runs += np.array_split(own_crops, max(1, len(own_crops) // run_length))
        return np.concatenate([runs[index] for index in random.permutation(len(runs))])

    def features(self, embedder: Embedder) -> AnyArray:
        """(crops, dimensions) as the tracker would get them. What has the colour of padding is outside the mask."""
        return np.stack([embedder(crop, (crop != PADDING_BGR).any(axis=2)) for crop in self.crops])

    def split(self, random: np.random.Generator) -> tuple["People", "People"]:
        """Those to train on, and those to hold out, who must be in view long enough to be looked for."""
        everyone = np.unique(self.identity)
        lasting = [person for person in everyone if np.ptp(self.time[self.identity == person]) >= APART_SECONDS]
        if len(lasting) < FEWEST_IDENTITIES:
            raise InputError(
                f"The truth has {len(lasting)} objects in view for a second; training needs {FEWEST_IDENTITIES}."
            )
        wanted_count = max(2, round(HELD_OUT_SHARE * len(everyone)))
        count = min(wanted_count, len(lasting) // 2)
        held_out = np.isin(self.identity, random.choice(lasting, count, replace=False))
        return self.only(~held_out), self.only(held_out)


def collect_people(data_sets: Iterable[Data | Path | str], size: tuple[int, int], per_identity: int) -> People:
    """At most `per_identity` crops of each scored object in view, resized to `size`, a height and a width."""
    height, width = size
    pictures: list[AnyArray] = []
    identities: list[int] = []
    times: list[float] = []
    earlier_people = 0
    for sequence in _sequences_with_frames(data_sets):
        assert sequence.truth is not None
        scored = sequence.truth.rows[sequence.truth.scored]
        rows = _spread_evenly(scored[~hidden_boxes(scored)], per_identity)
        identity = ranks(rows.identity)
        for row, crop, _ in crops(rows, sequence.pixels()):
            pictures.append(cv2.resize(crop, (width, height)))
            identities.append(earlier_people + int(identity[row]))
            times.append(rows.frame[row] / (sequence.frame_rate or DEFAULT_RATE))
        earlier_people += len(np.unique(identity))
    return People(crops=pictures, identity=np.array(identities), time=np.array(times))


def hidden_boxes(rows: Rows) -> BoolArray:
    """(rows,) whether a nearer box, one with a lower bottom edge, covers most of each. A mask is only what is seen."""
    is_hidden = np.zeros(len(rows), np.bool_)
    if rows.mask is None:
        overlaps = box_overlaps(rows.frame, rows.box, rows.frame, rows.box, ANY_OVERLAP)
        row = edge_rows(overlaps)
        other = overlaps.column
        area = rows.box[:, 2] * rows.box[:, 3]
        shared_area = (area[row] + area[other]) * overlaps.value / (1 + overlaps.value)  # from their IoU
        is_hidden[row[(rows.bottom[other] > rows.bottom[row]) & (shared_area > MOST_COVERED * area[row])]] = True
    return is_hidden


def _spread_evenly(rows: Rows, per_identity: int) -> Rows:
    """At most so many rows of each object, from its first to its last."""
    chosen = np.zeros(len(rows), np.bool_)
    for identity in np.unique(rows.identity):
        own_rows = np.flatnonzero(rows.identity == identity)
        steps = np.linspace(0, len(own_rows) - 1, min(per_identity, len(own_rows))).round().astype(int)
        chosen[own_rows[steps]] = True
    return rows[chosen]


def _sequences_with_frames(data_sets: Iterable[Data | Path | str]) -> list[Sequence]:
    """Each video once, whoever shares it; otherwise one person could be both trained on and held out."""
    by_video: dict[str, Sequence] = {}
    for data in data_sets:
        dataset = Dataset(data)
        sequences = dataset.load_truth()
        usable = {sequence.pixels().digest: sequence for sequence in sequences if sequence.frames}
        if not usable:
            raise InputError(f"{dataset.path} has no frames. Name a folder of images or a video with --frames.")
        lacking = {sequence.name for sequence in sequences} - {sequence.name for sequence in usable.values()}
        if lacking:
            log.warning("Left out, since they have no frames: %s.", listing(sorted(lacking)))
        by_video = usable | by_video  # the earlier data set wins
    return list(by_video.values())


def retrieval_scores(people: People, features: AnyArray) -> tuple[int, float, float]:
    """Let each crop look among the others for its object at another time, by the cosine of their features.

    Args:
        people: The crops' objects and times.
        features: (crops, dimensions)

    Returns:
        The number of queries, which are the crops that have something to find; then rank-1 and mAP, in percent.
    """
    features = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
    first_is_right = []
    average_precisions = []
    for query, feature in enumerate(features):
        same_object = people.identity == people.identity[query]
        is_apart = np.abs(people.time - people.time[query]) >= APART_SECONDS
        gallery = ~same_object | is_apart
        most_similar_first = np.argsort(-features[gallery] @ feature, kind="stable")
        hit_ranks = np.flatnonzero(same_object[gallery][most_similar_first]) + 1
        if len(hit_ranks):
            hits_so_far = np.arange(1, len(hit_ranks) + 1)
            first_is_right.append(hit_ranks[0] == 1)
            average_precisions.append((hits_so_far / hit_ranks).mean())
    return len(first_is_right), 100 * float(np.mean(first_is_right)), 100 * float(np.mean(average_precisions))
