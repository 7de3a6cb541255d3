"""Divides a study's data into the folds that are held out in turn: sets of sequences, or blocks of one video."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from tracktune.core.arrays import BoolArray
from tracktune.core.sequence import Sequence
from tracktune.spec.objective import Objective

DEFAULT_BLOCKS = 5
FEWEST_BLOCK_FRAMES = 15
"""The frames with truth that a block of time needs. In fewer, there is hardly any tracking to score."""
TOO_SHORT = f"the only video is too short for blocks of time, which need {2 * FEWEST_BLOCK_FRAMES} frames with truth"

SequenceNames = list[tuple[str, str]]
"""The name and the title of each of a study's sequences."""


class Scope(NamedTuple):
    """How one objective sees the parts of a study's data."""

    objective: Objective
    included: BoolArray
    """(parts,) those that it counts."""
    folds: list[list[int]]
    """The included parts of each fold that has any."""


class Splits(BaseModel):
    """The folds of one study. They are made of *parts*: its sequences, or the blocks of time of its only one."""

    model_config = ConfigDict(frozen=True)

    folds: tuple[tuple[int, ...], ...]
    """The parts of each fold, by their places."""
    blocks: tuple[tuple[int, int], ...] = ()
    """The first and the last frame of each block of time, numbered as in result files."""

    def scope(self, objective: Objective, sequences: SequenceNames) -> Scope:
        """The parts and the folds that an objective counts."""
        if self.blocks:
            # The blocks make up one sequence, so they are pooled even for a mean over sequences.
            objective = objective.model_copy(update={"over": "pooled", "exclude": ()})
            included = np.ones(len(self.blocks), np.bool_)
        else:
            included = objective.includes(sequences)
        folds = [[part for part in fold if included[part]] for fold in self.folds]
        return Scope(objective, included, folds=[fold for fold in folds if fold])

    def remarks(self, asked: int | str | None, objective: Objective, sequences: SequenceNames) -> Iterator[str]:
        """A sentence for each way in which an objective's folds are not what the spec's `folds` asked for."""
        if asked is None:
            return
        count = len(self.folds)
        if len(sequences) == 1 and not self.blocks:
            yield f"`folds: {asked}` has no effect: {TOO_SHORT}."
        elif isinstance(asked, str):
            if self.blocks:
                yield f"With only one video, `folds: {asked}` leaves out each of {count} blocks of time."
        elif count < asked and self.blocks:
            need = f"a block of time needs {FEWEST_BLOCK_FRAMES} frames with truth"
            yield f"`folds: {asked}` gives only {count} folds: {need}."
        elif count < asked:
            yield f"`folds: {asked}` gives only {count} folds, one for each sequence."
        counted = len(self.scope(objective, sequences).folds)
        if isinstance(asked, int) and counted < count:
            yield f"The exclusions of {objective.title} leave sequences in only {counted} of the {count} folds."


def make_splits(sequences: list[Sequence], folds: int | str | None, objectives: Iterable[Objective]) -> Splits:
    """Blocks of time for one sequence that is long enough, and otherwise folds of whole sequences."""
    if len(sequences) == 1:
        blocks = _blocks_of_time(sequences[0], folds if isinstance(folds, int) else DEFAULT_BLOCKS)
        if blocks:
            return Splits(folds=tuple((block,) for block in range(len(blocks))), blocks=blocks)
    return deal_sequences([(sequence.name, sequence.title) for sequence in sequences], folds, objectives)


def deal_sequences(sequences: SequenceNames, folds: int | str | None, objectives: Iterable[Objective]) -> Splits:
    """Deal the sequences out in turn; without a number of folds, one to a fold.

    Those that the most objectives count come first, so that exclusions leave the folds as even as they can.
    """
    if not isinstance(folds, int) or folds >= len(sequences):
        return Splits(folds=tuple((place,) for place in range(len(sequences))))
    counted_by = np.sum([objective.includes(sequences) for objective in objectives], axis=0)
    order = np.argsort(-counted_by, kind="stable").tolist()
    return Splits(folds=tuple(tuple(sorted(order[fold::folds])) for fold in range(folds)))


def _blocks_of_time(sequence: Sequence, most: int) -> tuple[tuple[int, int], ...]:
    """Blocks that cover the sequence, with equal shares of the frames that have truth; none if two do not fit."""
    truth = sequence.truth
    assert truth is not None
    with_truth = np.unique(truth.rows.frame[truth.scored])
    if truth.labelled is not None:
        with_truth = np.intersect1d(with_truth, truth.labelled)
    count = min(most, len(with_truth) // FEWEST_BLOCK_FRAMES)
    if count < 2:
        return ()
    later_starts = [int(share[0]) for share in np.array_split(with_truth, count)[1:]]
    edges = [sequence.first_number + edge for edge in (0, *later_starts, sequence.length)]
    return tuple((start, end - 1) for start, end in itertools.pairwise(edges))
