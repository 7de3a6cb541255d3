"""Scores output again with py-motmetrics. Nothing of our own matching or overlaps is used here."""

import logging
import warnings
from dataclasses import dataclass
from typing import Any

import motmetrics
import numpy as np
import pandas
from scipy.optimize import linear_sum_assignment

from tracktune.core.arrays import EPSILON
from tracktune.core.errors import TracktuneError
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.metrics.formulas import MetricValues
from tracktune.pipeline.results import Output

log = logging.getLogger(__name__)

LEAST_IOU = 0.5 - EPSILON
RATIOS = {"MOTA": "mota", "IDF1": "idf1", "IDP": "idp", "IDR": "idr"}
COUNTS = {"FP": "num_false_positives", "FN": "num_misses", "IDSW": "num_switches"}
TOLERANCE = 0.1
MOST_IDS = 5000
"""In a sequence. motmetrics' identity scores take memory in the square of this, so past it only CLEAR is compared."""


class Disagreement(TracktuneError):
    """The two evaluators differ by more than their matching explains."""


@dataclass(frozen=True)
class SecondOpinion:
    metrics: dict[str, float]
    summary: str
    """motmetrics' own table."""
    tolerance: dict[str, float]

    def check(self, ours: MetricValues) -> None:
        for name, tolerance in self.tolerance.items():
            if not abs(self.metrics[name] - (ours[name] or 0.0)) <= tolerance:
                raise Disagreement(
                    f"motmetrics gives {name} {self.metrics[name]:.3f} where tracktune gives {ours[name]:.3f}; their "
                    f"matching explains at most {tolerance:.3f}. Please report this, with the data if you can."
                )


def ask_motmetrics(outputs: list[Output], briefly: bool = False) -> SecondOpinion:
    """`briefly` leaves out of the summary what is not compared, such as fragments, which motmetrics is slow at."""
    host, ids = motmetrics.metrics.create(), max(map(_ids, outputs))
    wanted = [*RATIOS.values(), *COUNTS.values()] if briefly else motmetrics.metrics.motchallenge_metrics
    if ids > MOST_IDS:
        log.warning("A sequence has %s ids, too many for motmetrics' IDF1. It gives CLEAR only.", f"{ids:,}")
        wanted = [*COUNTS.values(), "mota"]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # motmetrics predates pandas 3
        rows = [_figures(host, output, wanted) for output in outputs]
        overall = host.compute_overall(rows, [*wanted, "num_objects"], return_dataframe=False)
        table = pandas.DataFrame([*rows, overall], [*(sequence.title for sequence, _ in outputs), "OVERALL"])[wanted]
        summary = motmetrics.io.render_summary(table, host.formatters, motmetrics.io.motchallenge_metric_names)
    metrics = {name: 100.0 * float(np.nan_to_num(overall[key])) for name, key in RATIOS.items() if key in wanted}
    metrics |= {name: int(overall[key]) for name, key in COUNTS.items()}
    # The two match alike until motmetrics gives an object back to a partner from before a gap in a contested
    # frame. Each such event can move a switch and, while it lasts, a miss with its false positive.
    explained = 100.0 * 2 * sum(row["reunions"] for row in rows) / max(float(overall["num_objects"]), 1.0)
    tolerance = {"MOTA": TOLERANCE + explained, "IDF1": TOLERANCE}
    return SecondOpinion(metrics, summary, {name: each for name, each in tolerance.items() if name in metrics})


def _figures(host: motmetrics.metrics.MetricsHost, output: Output, wanted: list[str]) -> dict[str, Any]:
    """Without the matrices behind them, which `compute_many` would keep for all sequences at once."""
    accumulator, reunions = _accumulate(*output)
    found = host.compute(accumulator, metrics=[*wanted, "num_objects"], return_dataframe=False, return_cached=True)
    return {name: value for name, value in found.items() if np.isscalar(value)} | {"reunions": reunions}


def _ids(output: Output) -> int:
    sequence, tracks = output
    assert sequence.truth is not None
    return len(np.unique(sequence.truth.rows.identity)) + len(np.unique(tracks.track))


def _accumulate(sequence: Sequence, tracks: Tracks) -> tuple[motmetrics.MOTAccumulator, int]:
    """The events of a sequence, and in how many an object could return to a partner that had a rival."""
    truth, rows = sequence.truth, tracks.rows(sequence.detections)
    assert truth is not None
    truth_ids = np.unique(truth.rows.identity, return_inverse=True)[1]
    truth_starts, starts = truth.rows.starts(sequence.length), rows.starts(sequence.length)
    accumulator, reunions = motmetrics.MOTAccumulator(), 0
    for frame in np.union1d(truth.rows.frame, rows.frame).tolist():
        objects, boxes = slice(*truth_starts[frame : frame + 2]), slice(*starts[frame : frame + 2])
        overlap = motmetrics.distances.boxiou(truth.rows.box[objects, None], rows.box[None, boxes])
        overlap = np.where(overlap >= LEAST_IOU, overlap, 0.0)
        target, box = linear_sum_assignment(-overlap)
        counted = np.ones(overlap.shape[1], bool)
        counted[box[(overlap[target, box] > 0) & truth.distractor[objects][target]]] = False
        overlap = overlap[truth.scored[objects]][:, counted]
        object_ids, box_ids = truth_ids[objects][truth.scored[objects]], rows.identity[boxes][counted]
        near = overlap > 0
        for target, box in zip(*np.nonzero(near & (near.sum(0) + near.sum(1)[:, None] > 2)), strict=True):
            partner, seen = accumulator.m.get(object_ids[target]), accumulator.last_match.get(object_ids[target])
            reunions += bool(partner == box_ids[box] and seen != frame - 1)
        accumulator.update(object_ids, box_ids, np.where(near, 1.0 - overlap, np.nan), frameid=frame)
    return accumulator, reunions
