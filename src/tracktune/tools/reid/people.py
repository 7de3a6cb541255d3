"""Crops of the truth's objects, and how well features tell those objects apart."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray, ranks
from tracktune.core.errors import InputError, listing
from tracktune.core.sequence import Sequence
from tracktune.datasets.dataset import Data, Dataset
from tracktune.trackers.tpm.embedding import crops

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.2
FEWEST_IDENTITIES = 4
APART_SECONDS = 1.0
"""Crops that are closer in time than this are nearly the same picture, and finding them proves nothing."""


@dataclass(frozen=True)
class People:
    crops: list[AnyArray]
    identity: AnyArray
    """Counted from 0."""
    time: AnyArray
    """In seconds."""

    @property
    def count(self) -> int:
        return len(np.unique(self.identity))

    def only(self, wanted: BoolArray) -> "People":
        return People(
            [self.crops[at] for at in np.flatnonzero(wanted)], ranks(self.identity[wanted]), self.time[wanted]
        )

    def split(self, random: np.random.Generator) -> tuple["People", "People"]:
        """Those to train on, and those to hold out, who must be in view long enough to be looked for."""
        everyone = np.unique(self.identity)
        lasting = [each for each in everyone if np.ptp(self.time[self.identity == each]) >= APART_SECONDS]
        if len(lasting) < FEWEST_IDENTITIES:
            raise InputError(
                f"The truth has {len(lasting)} objects in view for a second; training needs {FEWEST_IDENTITIES}."
            )
        size = min(max(2, round(HELD_OUT_SHARE * len(everyone))), len(lasting) // 2)
        held_out = np.isin(self.identity, random.choice(lasting, size, replace=False))
        return self.only(~held_out), self.only(held_out)


def collect_people(sets: Iterable[Data | Path | str], size: tuple[int, int], per_identity: int) -> People:
    pictures, identities, times, known = list[AnyArray](), list[int](), list[float](), 0
    for sequence in _with_frames(sets):
        assert sequence.truth is not None
        rows = sequence.truth.rows[sequence.truth.scored]
        identity, chosen = ranks(rows.identity), np.zeros(len(rows), np.bool_)
        for own in (np.flatnonzero(identity == each) for each in np.unique(identity)):
            chosen[own[np.linspace(0, len(own) - 1, per_identity).round().astype(int)]] = True
        rows, identity = rows[chosen], identity[chosen]
        for row, crop, _ in crops(rows, sequence.pixels()):
            pictures.append(cv2.resize(crop, size[::-1]))
            identities.append(known + int(identity[row]))
            times.append(rows.frame[row] / (sequence.rate or 25.0))
        known += int(identity.max(initial=-1)) + 1
    return People(pictures, np.array(identities), np.array(times))


def _with_frames(sets: Iterable[Data | Path | str]) -> list[Sequence]:
    """Each video once, whoever shares it; otherwise one person could be both trained on and held out."""
    found: dict[str, Sequence] = {}
    for dataset in map(Dataset, sets):
        sequences = dataset.load_truth()
        usable = {sequence.pixels().digest: sequence for sequence in sequences if sequence.frames}
        if not usable:
            raise InputError(f"{dataset.path} has no frames. Name a folder of images or a video with --frames.")
        if lacking := {each.name for each in sequences} - {each.name for each in usable.values()}:
            log.warning("Left out, since they have no frames: %s.", listing(sorted(lacking)))
        found = usable | found
    return list(found.values())


def retrieval_scores(people: People, features: AnyArray) -> tuple[int, float, float]:
    """The number of queries, rank-1 and mAP. Each crop looks among the others for its object at another time."""
    features = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
    firsts, precisions = [], []
    for query, feature in enumerate(features):
        same = people.identity == people.identity[query]
        gallery = ~same | (np.abs(people.time - people.time[query]) >= APART_SECONDS)
        places = np.flatnonzero(same[gallery][np.argsort(-features[gallery] @ feature, kind="stable")]) + 1
        if len(places):
            firsts.append(places[0] == 1)
            precisions.append((np.arange(1, len(places) + 1) / places).mean())
    return len(firsts), 100 * float(np.mean(firsts)), 100 * float(np.mean(precisions))
