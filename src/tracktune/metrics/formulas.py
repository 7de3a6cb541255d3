"""Figures from counts.

Counts come as (count, ..., threshold) and figures as (...). Without PR metrics the last axis has length 1; with
them, the plain figures are those of the lowest threshold.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tracktune.core.arrays import FloatArray, floats
from tracktune.core.rules import Rules
from tracktune.metrics import counts as at
from tracktune.metrics.counts import SEQUENCE_AXIS, Depth

Formula = Callable[[FloatArray], FloatArray]
MetricValues = dict[str, float | int | None]


@dataclass(frozen=True)
class Metric:
    formula: Formula
    depth: Depth = Depth.CLEAR
    lower_is_better: bool = False
    is_count: bool = False
    along_curve: bool = False

    def __call__(self, counts: FloatArray) -> FloatArray:
        if self.along_curve:
            return _along_curve(self.formula(counts), counts)
        return self.formula(counts[..., 0])


def _percent(part: FloatArray, whole: FloatArray) -> FloatArray:
    return np.asarray(100.0 * part / np.maximum(whole, 1.0))


def truth_boxes(c: FloatArray) -> FloatArray:
    return np.asarray(c[at.TP] + c[at.FN])


def _output_boxes(c: FloatArray) -> FloatArray:
    return np.asarray(c[at.TP] + c[at.FP])


def _accuracy(credit: int) -> Formula:
    # TrackEval gives 0 for a sequence without truth.
    return lambda c: _percent((c[credit] - c[at.FP] - c[at.IDSW]) * (truth_boxes(c) > 0), truth_boxes(c))


def _detection_accuracy(c: FloatArray) -> FloatArray:
    matches = c[at.HOTA_TP : at.HOTA_ASSOCIATION]
    return _percent(matches, truth_boxes(c) + _output_boxes(c) - matches)


def _association_accuracy(c: FloatArray) -> FloatArray:
    return _percent(c[at.HOTA_ASSOCIATION : Depth.HOTA], c[at.HOTA_TP : at.HOTA_ASSOCIATION])


def add_up(values: FloatArray, axis: int) -> FloatArray:
    """A sum in index order. numpy's own order depends on the array's shape, and with it the last bit."""
    first, *rest = np.moveaxis(values, axis, 0)
    total = np.array(first, dtype=np.float64)
    for part in rest:
        total += part
    return total


def sum_over_sequences(counts: FloatArray) -> FloatArray:
    """From (count, ..., sequence, threshold) to (count, ..., threshold)."""
    return add_up(counts, SEQUENCE_AXIS)


def _over_alphas(formula: Formula) -> Metric:
    return Metric(lambda c: add_up(formula(c), 0) / len(at.HOTA_ALPHAS), Depth.HOTA)


def _count(index: int, lower_is_better: bool) -> Metric:
    return Metric(lambda c: np.asarray(c[index]), lower_is_better=lower_is_better, is_count=True)


def _along_curve(values: FloatArray, c: FloatArray) -> FloatArray:
    """Half the line integral of a figure along the detector's precision-recall curve."""
    hits, detections = c[at.DETECTION_HITS], c[at.DETECTIONS]
    precision = np.where(detections > 0, hits / np.maximum(detections, 1.0), 1.0)
    steps = np.hypot(np.diff(precision), np.diff(hits / np.maximum(truth_boxes(c), 1.0)))
    return add_up(floats(steps * (values[..., 1:] + values[..., :-1]) / 4.0), -1)


BOX_METRICS = {
    "HOTA": _over_alphas(lambda c: np.sqrt(_detection_accuracy(c) * _association_accuracy(c))),
    "DetA": _over_alphas(_detection_accuracy),
    "AssA": _over_alphas(_association_accuracy),
    "MOTA": Metric(_accuracy(at.TP)),
    "MOTP": Metric(lambda c: _percent(c[at.OVERLAP], c[at.TP])),
    "IDF1": Metric(lambda c: _percent(2.0 * c[at.IDTP], truth_boxes(c) + _output_boxes(c)), Depth.IDENTITY),
    "IDP": Metric(lambda c: _percent(c[at.IDTP], _output_boxes(c)), Depth.IDENTITY),
    "IDR": Metric(lambda c: _percent(c[at.IDTP], truth_boxes(c)), Depth.IDENTITY),
    "FP": _count(at.FP, lower_is_better=True),
    "FN": _count(at.FN, lower_is_better=True),
    "IDSW": _count(at.IDSW, lower_is_better=True),
    "Frag": _count(at.FRAG, lower_is_better=True),
    "MT": _count(at.MT, lower_is_better=False),
    "PT": _count(at.PT, lower_is_better=False),
    "ML": _count(at.ML, lower_is_better=True),
    "Recall": Metric(lambda c: _percent(c[at.TP], truth_boxes(c))),
    "Precision": Metric(lambda c: _percent(c[at.TP], _output_boxes(c))),
    "FAR": Metric(lambda c: np.asarray(c[at.FP] / np.maximum(c[at.FRAMES], 1.0)), lower_is_better=True),
}
MASK_METRICS = {"sMOTSA": Metric(_accuracy(at.OVERLAP)), "MOTSA": BOX_METRICS["MOTA"], "MOTSP": BOX_METRICS["MOTP"]}
PR_METRICS = {
    f"PR-{name}": Metric(formula, lower_is_better=BOX_METRICS[name].lower_is_better, along_curve=True)
    for name, formula in {
        **{name: BOX_METRICS[name].formula for name in ("MOTA", "MOTP")},
        "MT": lambda c: _percent(c[at.MT], c[at.OBJECTS]),
        "ML": lambda c: _percent(c[at.ML], c[at.OBJECTS]),
        **{name: BOX_METRICS[name].formula for name in ("FP", "FN", "IDSW", "Frag")},
    }.items()
}
METRICS = {**PR_METRICS, **MASK_METRICS, **BOX_METRICS}


def metric_names(rules: Rules) -> list[str]:
    """The metrics that these rules define."""
    return [*(PR_METRICS if rules.thresholds else ()), *(MASK_METRICS if rules.masks else ()), *BOX_METRICS]


def compute_metrics(counts: FloatArray, rules: Rules) -> MetricValues:
    """Every metric of one (count, threshold) array; None for those that it is too short for."""
    found: MetricValues = {}
    for name in metric_names(rules):
        metric = METRICS[name]
        if metric.along_curve and counts.shape[-1] == 1:
            continue
        if metric.depth > len(counts):
            found[name] = None
        else:
            found[name] = int(metric(counts)) if metric.is_count else float(metric(counts))
    return found
