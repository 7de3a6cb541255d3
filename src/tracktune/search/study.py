"""One tracker on one detector, ready to be searched."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tracktune.core.content import digest
from tracktune.core.sequence import Sequence
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.spec.entries import Reference
from tracktune.spec.folds import Splits
from tracktune.spec.ranges import SpaceSpec, distinct_scores
from tracktune.spec.schema import SamplerSpec
from tracktune.spec.space import Space
from tracktune.trackers.base import Tracker
from tracktune.trackers.params import Params, Role, Values

MOST_SAMPLED_VALUES = 100


@dataclass(frozen=True, kw_only=True)
class Study:
    """What is tried, on which sequences, and how."""

    label: str
    detector: str
    workload: Workload
    """With the sequences that the search chooses on."""
    validation: list[Sequence]
    space_spec: SpaceSpec
    space: Space
    sampler: SamplerSpec
    depth: Depth
    """How much is counted at every point."""
    references: list[Reference]
    splits: Splits
    hidden_blocks: tuple[int, ...] = ()
    """The blocks of time that its objectives do not count, by their places."""
    detector_classes: tuple[int | str, ...] = ()
    """As `StudyRecord` has them."""

    @property
    def tracker(self) -> Tracker:
        """The tracker itself."""
        return self.workload.tracker.load()

    @property
    def all_sequences(self) -> list[Sequence]:
        """Those that the search chooses on, and then those for validation."""
        return [*self.workload.sequences, *self.validation]

    @cached_property
    def baseline(self) -> Params:
        """The setting that gains are measured against."""
        return self.space.baseline()

    @cached_property
    def samples(self) -> list[Params]:
        """A setting for each listed value, valid or not: between them they need whatever any point needs."""
        changes: list[Values] = [{}]
        for name, values in self.space.trial_axes.items():
            if isinstance(values, tuple):
                names_models = self.tracker.roles.get(name) is Role.MODEL_FILE
                sampled = values if names_models else values[:MOST_SAMPLED_VALUES]
                changes += [{name: value} for value in sampled]
        settings = [self.baseline.model_copy(update=self.space.pinned | change) for change in changes]
        return settings + [reference.params for reference in self.references]

    @cached_property
    def needs_frames(self) -> bool:
        """Whether any of its points, or its baseline, reads pixels."""
        return any(self.tracker.needs_frames(params) for params in [self.baseline, *self.samples])

    def model_digests(self) -> dict[str, str]:
        """For the path of each model file that it uses, the digest of that model as it is now."""
        digests: dict[str, str] = {}
        for params in [self.baseline, *self.samples]:
            digests |= self.tracker.model_digests(params)
        return digests

    def checks(self) -> dict[str, Values]:
        """For the digest of each text that the tracker's `check` now returns, a setting for which it does."""
        return {digest(self.tracker.check(params)): dict(params) for params in [self.baseline, *self.samples]}

    def without(self, held_out: list[int]) -> "Study":
        """The study as if these sequences or blocks of time did not exist: ranges are fitted to the others."""
        if self.splits.blocks:
            return self._without_blocks(held_out)
        rest = [sequence for number, sequence in enumerate(self.workload.sequences) if number not in held_out]
        return replace(self, workload=self.workload.on(rest), space=self.space_spec.resolve(distinct_scores(rest)))

    def _without_blocks(self, held_out: list[int]) -> "Study":
        """The tracker still runs through the whole video, but nothing looks at the truth of these blocks."""
        (sequence,) = self.workload.sequences
        starts = [first - sequence.first_number for first, _ in self.splits.blocks]
        block_of_row = np.searchsorted(starts, sequence.detections.frame, "right") - 1
        rest = replace(sequence, detections=sequence.detections[~np.isin(block_of_row, held_out)])
        return replace(self, hidden_blocks=tuple(held_out), space=self.space_spec.resolve(distinct_scores([rest])))

    def identity(self) -> str:
        """A digest of all that its results depend on, but for code that only a plug-in's trials load."""
        data = [
            (sequence.title, sequence.fingerprint, sequence.pixels().digest if self.needs_frames else "")
            for sequence in self.all_sequences
        ]
        other_inputs = sorted({self.tracker.check(params) for params in self.samples})
        code = (self.workload.code_version, self.workload.tracker.files)
        rates = [sequence.frame_rate for sequence in self.all_sequences]
        return digest(self.label, code, self.space.written(), self.references, data, rates, other_inputs, self.splits)


def data_fingerprint(sequences: list[Sequence]) -> str:
    """A digest of the sequences' truth and detections, as a record has it."""
    return digest([sequence.fingerprint for sequence in sequences])


def frames_fingerprint(sequences: list[Sequence]) -> str:
    """A digest of the sequences' pixels, as a record has it."""
    return digest([sequence.pixels().digest for sequence in sequences])
