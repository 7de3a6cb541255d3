"""Scores output again with py-motmetrics. Nothing of our own matching or overlaps is used here."""

import logging
import warnings
from dataclasses import dataclass
from typing import Any

import motmetrics
import numpy as np
import pandas
from scipy.optimize import linear_sum_assignment

from tracktune.core.arrays import EPSILON, NONE, AnyArray, BoolArray, FloatArray, ranks
from tracktune.core.errors import TracktuneError
from tracktune.core.excerpt import labelled_output
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.metrics.formulas import MetricValues
from tracktune.pipeline.results import Output

log = logging.getLogger(__name__)

LEAST_IOU = 0.5 - EPSILON
RATIOS = {"MOTA": "mota", "IDF1": "idf1", "IDP": "idp", "IDR": "idr"}
COUNTS = {"FP": "num_false_positives", "FN": "num_misses", "IDSW": "num_switches"}
TOLERANCE = 0.1
"""In percentage points."""
MOST_IDS = 5000
"""In a sequence. motmetrics' identity scores take memory in the square of this, so past it only CLEAR is compared."""


class Disagreement(TracktuneError):
    """The two evaluators differ by more than their matching explains."""


@dataclass(frozen=True)
class SecondOpinion:
    """What py-motmetrics makes of the same output.

    Attributes:
        metrics: MOTA, IDF1, IDP and IDR in percent, and FP, FN and IDSW, over all sequences. The three identity
            metrics are missing if a sequence has more than 5,000 ids, in its truth and output together.
        summary: motmetrics' own table as text, with a line for each sequence.
        tolerance: For MOTA and IDF1, by how many percentage points it may differ from tracktune's value because the two
            match differently.
    """

    metrics: dict[str, float]
    summary: str
    tolerance: dict[str, float]

    def check(self, ours: MetricValues) -> None:
        """Compare with tracktune's metrics of the same output, such as `Evaluation.metrics`.

        Raises:
            Disagreement: A metric differs by more than its tolerance.
        """
        for name, tolerance in self.tolerance.items():
            difference = abs(self.metrics[name] - (ours[name] or 0.0))
            if not difference <= tolerance:  # NaN disagrees too
                raise Disagreement(
                    f"motmetrics gives {name} {self.metrics[name]:.3f} where tracktune gives {ours[name]:.3f}; their "
                    f"matching explains at most {tolerance:.3f}. Please report this, with the data if you can."
                )


def ask_motmetrics(outputs: list[Output], briefly: bool = False, names: list[str] | None = None) -> SecondOpinion:
    """Score the outputs with py-motmetrics, under MOTChallenge's rules.

    Args:
        outputs: The sequences, with truth, and their tracks.
        briefly: Leave out of the summary what is not compared, such as fragments, which motmetrics is slow at.
        names: What the summary calls each sequence. By default, its title.
    """
    outputs = [labelled_output(sequence, tracks) for sequence, tracks in outputs]
    host = motmetrics.metrics.create()
    wanted = _wanted_metrics(outputs, briefly)
    names = names or [sequence.title for sequence, _ in outputs]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # motmetrics predates pandas 3
        rows = [_sequence_metrics(host, output, wanted) for output in outputs]
        overall = host.compute_overall(rows, [*wanted, "num_objects"], return_dataframe=False)
        table = pandas.DataFrame([*rows, overall], index=[*names, "OVERALL"])[wanted]
        summary = motmetrics.io.render_summary(table, host.formatters, motmetrics.io.motchallenge_metric_names)
    metrics = {name: 100.0 * float(np.nan_to_num(overall[key])) for name, key in RATIOS.items() if key in wanted}
    metrics |= {name: int(overall[key]) for name, key in COUNTS.items()}
    # The two match alike until motmetrics gives an object back to a partner from before a gap in a contested
    # frame: a reunion. Each can move a switch and, while it lasts, a miss with its false positive.
    reunions = sum(row["reunions"] for row in rows)
    explained = 100.0 * 2 * reunions / max(float(overall["num_objects"]), 1.0)
    tolerance = {"MOTA": TOLERANCE + explained}
    if "IDF1" in metrics:
        tolerance["IDF1"] = TOLERANCE
    return SecondOpinion(metrics=metrics, summary=summary, tolerance=tolerance)


def _wanted_metrics(outputs: list[Output], briefly: bool) -> list[str]:
    """By motmetrics' names."""
    ids = max(_count_ids(output) for output in outputs)
    if ids > MOST_IDS:
        log.warning("A sequence has %s ids, too many for motmetrics' IDF1. It gives CLEAR only.", f"{ids:,}")
        return [*COUNTS.values(), "mota"]
    if briefly:
        return [*RATIOS.values(), *COUNTS.values()]
    return list(motmetrics.metrics.motchallenge_metrics)


def _sequence_metrics(host: motmetrics.metrics.MetricsHost, output: Output, wanted: list[str]) -> dict[str, Any]:
    """Without the matrices behind them, which `compute_many` would keep for all sequences at once."""
    accumulator, reunions = _accumulate(*output)
    values = host.compute(accumulator, metrics=[*wanted, "num_objects"], return_dataframe=False, return_cached=True)
    scalars = {name: value for name, value in values.items() if np.isscalar(value)}
    return scalars | {"reunions": reunions}


def _count_ids(output: Output) -> int:
    sequence, tracks = output
    assert sequence.truth is not None
    return len(np.unique(sequence.truth.rows.identity)) + len(np.unique(tracks.track))


def _accumulate(sequence: Sequence, tracks: Tracks) -> tuple[motmetrics.MOTAccumulator, int]:
    """The events of a sequence, and the number of its reunions."""
    truth = sequence.truth
    assert truth is not None
    output = tracks.rows(sequence.detections)
    per_class = sequence.rules.per_class
    if per_class:
        output = output[np.isin(output.category, truth.classes)]
    truth_ids = _numbered_ids(truth.rows, per_class)
    output_ids = _numbered_ids(output, per_class)
    # Where classes are not told apart, all boxes have the same one.
    truth_class = truth.rows.category if per_class else np.zeros(len(truth.rows), np.int32)
    output_class = output.category if per_class else np.zeros(len(output), np.int32)
    in_crowd = _in_crowd(output, truth.crowds, per_class)
    truth_starts = truth.rows.starts(sequence.length)
    output_starts = output.starts(sequence.length)
    has_distractors = truth.distractor.any()
    accumulator = motmetrics.MOTAccumulator()
    reunions = 0
    for frame in np.union1d(truth.rows.frame, output.frame).tolist():
        truth_rows = slice(truth_starts[frame], truth_starts[frame + 1])
        output_rows = slice(output_starts[frame], output_starts[frame + 1])
        overlap = motmetrics.distances.boxiou(truth.rows.box[truth_rows, None], output.box[None, output_rows])
        overlap = np.where(overlap >= LEAST_IOU, overlap, 0.0)

        scored = truth.scored[truth_rows]
        distractor = truth.distractor[truth_rows]
        class_overlap = np.where(truth_class[truth_rows, None] == output_class[output_rows], overlap, 0.0)
        contested = overlap if has_distractors else np.where(scored[:, None], class_overlap, 0.0)
        counted = np.ones(overlap.shape[1], np.bool_)
        for category in np.unique(output_class[output_rows]):
            of_class = output_class[output_rows] == category
            counted[of_class] = ~_left_out(contested[:, of_class], distractor, in_crowd[output_rows][of_class])
        overlap = class_overlap[scored][:, counted]
        object_ids = truth_ids[truth_rows][scored]
        track_ids = output_ids[output_rows][counted]

        may_match = overlap > 0
        reunions += _count_reunions(accumulator, frame, may_match, object_ids=object_ids, track_ids=track_ids)
        accumulator.update(object_ids, track_ids, np.where(may_match, 1.0 - overlap, np.nan), frameid=frame)
    return accumulator, reunions


def _numbered_ids(rows: Rows, per_class: bool) -> AnyArray:
    """(rows,) small numbers. Where classes are scored apart, an id is another object in each of its classes."""
    if not per_class:
        return ranks(rows.identity)
    return np.unique(np.column_stack([rows.identity, rows.category]), axis=0, return_inverse=True)[1].ravel()


def _in_crowd(output: Rows, crowds: Rows | None, per_class: bool) -> BoolArray:
    """(output boxes,) those of which more than half lies in one crowd."""
    inside = np.zeros(len(output), np.bool_)
    if not crowds:
        return inside
    for frame, crowd, category in zip(crowds.frame, crowds.box, crowds.category, strict=True):
        rows = slice(*np.searchsorted(output.frame, [frame, frame + 1]))
        box = output.box[rows]
        shared = np.minimum(box[:, :2] + box[:, 2:], crowd[:2] + crowd[2:]) - np.maximum(box[:, :2], crowd[:2])
        covered = np.maximum(shared, 0.0).prod(axis=1) / box[:, 2:].prod(axis=1) > 0.5 + EPSILON
        if per_class and category != NONE:
            covered &= output.category[rows] == category
        inside[rows] |= covered
    return inside


def _left_out(overlap: FloatArray, distractor: BoolArray, in_crowd: BoolArray) -> BoolArray:
    """(output boxes,) those that are matched to a distractor, or that are in a crowd and matched to nothing.

    `overlap` is (truth boxes, output boxes).
    """
    truth_box, output_box = linear_sum_assignment(-overlap)
    is_match = overlap[truth_box, output_box] > 0
    left_out = in_crowd.copy()
    left_out[output_box[is_match]] = distractor[truth_box[is_match]]
    return left_out


def _count_reunions(
    accumulator: motmetrics.MOTAccumulator, frame: int, may_match: BoolArray, object_ids: AnyArray, track_ids: AnyArray
) -> int:
    """How many objects can return to their last partner after a gap, while either could also match another.

    `may_match` is (objects, tracks), and the accumulator has not seen this frame yet.
    """
    object_has_choice = may_match.sum(axis=1) > 1
    track_has_choice = may_match.sum(axis=0) > 1
    contested = may_match & (object_has_choice[:, None] | track_has_choice)
    reunions = 0
    for row, column in zip(*np.nonzero(contested), strict=True):
        was_partner = accumulator.m.get(object_ids[row]) == track_ids[column]
        had_gap = accumulator.last_match.get(object_ids[row]) != frame - 1
        if was_partner and had_gap:
            reunions += 1
    return reunions
