"""Finds frames that are numbered otherwise than the truth's: shifted, or counted at another rate."""

from collections.abc import Iterator

import numpy as np

from tracktune.core.overlaps import box_overlaps, edge_rows
from tracktune.datasets.fit.agreement import (
    MATCH_IOU,
    SAMPLED_FRAMES,
    Agreement,
    Framed,
    Timing,
    credit,
    sample,
    shared_frames,
    spread,
)

PROBES = 100
TRUTH_CHUNK = 20_000
"""So many truth boxes are compared with the probes at a time, which bounds the memory."""
STRIDES = (2, 3, 4, 5, 6, 10)
RATE_RATIOS = (30 / 25, 30 / 24, 25 / 24, 50 / 24, 60 / 24, 60 / 25, 30 / 20)
"""Between the usual frame rates, where one is no multiple of the other."""
CLOSE_LOOK = 400
"""The frames that are sampled to settle a shift exactly."""


class TimingSearch:
    """Tries timings for one file against its truth."""

    def __init__(self, truth: Framed, rows: Framed, length: int) -> None:
        self._truth = truth
        self._rows = rows
        self._length = length

    def agreement(self, timing: Timing, limit: int = SAMPLED_FRAMES) -> Agreement:
        """On at most `limit` frames. There is none for a timing that leaves little to compare."""
        truth = self._truth
        rows = self._rows
        frames = shared_frames(truth, rows, timing)
        if 2 * len(frames[0]) < min(len(truth.frames), len(rows.frames)):
            return Agreement()
        return sample(truth, rows, frames, limit).agreement()

    def runs_over(self, timing: Timing) -> bool:
        """Whether it puts rows before the sequence's start or after its end."""
        first, last = timing.stride * self._rows.frames[[0, -1]] + timing.offset
        return bool(first <= -1 or last >= self._length)

    def exact_offset(self, timing: Timing) -> int:
        """The best shift near that of a timing. In slow scenes a small sample can be a frame off."""
        exact, _ = self._climb(timing, self.agreement(timing, CLOSE_LOOK), CLOSE_LOOK)
        return int(exact.offset)

    def best(self, plain: Agreement) -> tuple[Timing, Agreement]:
        """The timing that fits best. Of equals, a shift comes before a stride, and a small one before a large one."""
        best = self._climb(Timing(), plain)
        if best[0] == Timing() and self._is_clear_peak(plain):
            return best
        voted = Timing(offset=self._voted_offset())
        candidates = [best, self._climb(voted, self.agreement(voted))]
        candidates += [(timing, self.agreement(timing)) for timing in self._strides()]
        return max(candidates, key=lambda candidate: candidate[1].fit)

    def _is_clear_peak(self, plain: Agreement) -> bool:
        """Whether both sides end together, and fit far better than objects that stand still would at any time."""
        if not 0.97 < self._span_ratio() < 1.03:
            return False
        by_chance = self.agreement(Timing(offset=self._length // 8))
        return by_chance.matches > 0 and plain.is_far_better_than(by_chance)

    def _span_ratio(self) -> float:
        return float((self._truth.frames[-1] + 1) / (self._rows.frames[-1] + 1))

    def _climb(self, timing: Timing, agreement: Agreement, limit: int = SAMPLED_FRAMES) -> tuple[Timing, Agreement]:
        """Shift by a frame at a time, for as long as the fit rises."""
        for step in (1, -1):
            while True:
                neighbour = Timing(offset=timing.offset + step)
                its_agreement = self.agreement(neighbour, limit)
                if its_agreement.fit <= agreement.fit:
                    break
                timing = neighbour
                agreement = its_agreement
        return timing, agreement

    def _voted_offset(self) -> int:
        """Some rows are compared with the truth of all frames. Each match votes for the shift between the two."""
        truth = self._truth.rows
        probes = self._rows.rows[spread(len(self._rows.rows), PROBES)]
        one_frame = np.zeros(max(TRUTH_CHUNK, PROBES), np.int32)
        offsets = []
        weights = []
        for start in range(0, len(truth), TRUTH_CHUNK):
            box = truth.box[start : start + TRUTH_CHUNK]
            overlaps = box_overlaps(one_frame[: len(box)], box, one_frame[: len(probes)], probes.box, MATCH_IOU)
            offsets.append(truth.frame[start + edge_rows(overlaps)] - probes.frame[overlaps.column])
            weights.append(credit(overlaps.value))
        distinct, ballot = np.unique(np.concatenate(offsets), return_inverse=True)
        if not len(distinct):
            return 0
        return int(distinct[np.bincount(ballot, np.concatenate(weights)).argmax()])

    def _strides(self) -> Iterator[Timing]:
        """Either side may have skipped frames, and kept the first or the last of each run."""
        ratio = self._span_ratio()
        suggested = round(max(ratio, 1 / ratio))
        for stride in sorted({*STRIDES, max(suggested, 2)}):
            for phase in (0, stride - 1):
                yield Timing(stride=stride, offset=phase)
                yield Timing(stride=1 / stride, offset=-phase / stride)
        for rate_ratio in RATE_RATIOS:
            yield Timing(stride=rate_ratio)
            yield Timing(stride=1 / rate_ratio)
