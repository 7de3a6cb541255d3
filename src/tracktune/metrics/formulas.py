"""Metrics from counts.

Counts come as (count, ..., threshold) and metrics as (...). Without PR metrics the last axis has length 1; with
them, the plain metrics are those of the lowest threshold.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tracktune.core.arrays import FloatArray, floats
from tracktune.core.rules import Rules
from tracktune.metrics.counts import (
    DETECTION_HITS,
    DETECTIONS,
    FN,
    FP,
    FRAG,
    FRAMES,
    HOTA_ALPHAS,
    HOTA_ASSOCIATION,
    HOTA_TP,
    IDSW,
    IDTP,
    ML,
    MT,
    OBJECTS,
    OVERLAP,
    PT,
    SEQUENCE_AXIS,
    TP,
    Depth,
)

Formula = Callable[[FloatArray], FloatArray]
MetricValues = dict[str, float | int | None]


@dataclass(frozen=True)
class Metric:
    """How one metric follows from counts, and how to read it."""

    formula: Formula
    """From (count, ...) to (...)."""
    depth: Depth = Depth.CLEAR
    """The counts that the formula needs."""
    lower_is_better: bool = False
    is_count: bool = False
    """Whether it is a whole number, which grows with the amount of data."""
    along_curve: bool = False
    """Whether it is a PR metric, which integrates the formula over the score thresholds."""

    def __call__(self, counts: FloatArray) -> FloatArray:
        """From (count, ..., threshold) to (...)."""
        if self.along_curve:
            return _along_curve(self.formula(counts), counts)
        return self.formula(counts[..., 0])


def _percent(part: FloatArray, whole: FloatArray) -> FloatArray:
    return np.asarray(100.0 * part / np.maximum(whole, 1.0))


def truth_boxes(counts: FloatArray) -> FloatArray:
    """How many truth boxes were scored: from (count, ...) to (...)."""
    return np.asarray(counts[TP] + counts[FN])


def _output_boxes(counts: FloatArray) -> FloatArray:
    return np.asarray(counts[TP] + counts[FP])


def _accuracy(credit: int) -> Formula:
    """MOTA if the count that earns credit is TP, and sMOTSA if it is OVERLAP."""

    def formula(counts: FloatArray) -> FloatArray:
        truth = truth_boxes(counts)
        earned = counts[credit] - counts[FP] - counts[IDSW]
        # TrackEval gives 0 for a sequence without truth.
        return _percent(np.where(truth > 0, earned, 0.0), truth)

    return formula


def _idf1(counts: FloatArray) -> FloatArray:
    return _percent(2.0 * counts[IDTP], truth_boxes(counts) + _output_boxes(counts))


def _false_alarms_per_frame(counts: FloatArray) -> FloatArray:
    return np.asarray(counts[FP] / np.maximum(counts[FRAMES], 1.0))


def _detection_accuracy(counts: FloatArray) -> FloatArray:
    matches = counts[HOTA_TP:HOTA_ASSOCIATION]
    return _percent(matches, truth_boxes(counts) + _output_boxes(counts) - matches)


def _association_accuracy(counts: FloatArray) -> FloatArray:
    return _percent(counts[HOTA_ASSOCIATION : Depth.HOTA], counts[HOTA_TP:HOTA_ASSOCIATION])


def _hota(counts: FloatArray) -> FloatArray:
    return np.asarray(np.sqrt(_detection_accuracy(counts) * _association_accuracy(counts)))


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
    """The mean of a formula that gives (alpha, ...)."""
    return Metric(lambda counts: add_up(formula(counts), axis=0) / len(HOTA_ALPHAS), Depth.HOTA)


def _count(index: int, lower_is_better: bool) -> Metric:
    return Metric(lambda counts: np.asarray(counts[index]), lower_is_better=lower_is_better, is_count=True)


def _along_curve(values: FloatArray, counts: FloatArray) -> FloatArray:
    """Half the line integral of a metric along the detector's precision-recall curve."""
    hits = counts[DETECTION_HITS]
    detections = counts[DETECTIONS]
    precision = np.where(detections > 0, hits / np.maximum(detections, 1.0), 1.0)
    recall = hits / np.maximum(truth_boxes(counts), 1.0)
    steps = np.hypot(np.diff(precision), np.diff(recall))
    # The trapezoid rule halves the sum of a step's two ends, and UA-DETRAC halves the integral.
    return add_up(floats(steps * (values[..., 1:] + values[..., :-1]) / 4.0), axis=-1)


BOX_METRICS = {
    "HOTA": _over_alphas(_hota),
    "DetA": _over_alphas(_detection_accuracy),
    "AssA": _over_alphas(_association_accuracy),
    "MOTA": Metric(_accuracy(TP)),
    "MOTP": Metric(lambda counts: _percent(counts[OVERLAP], counts[TP])),
    "IDF1": Metric(_idf1, Depth.IDENTITY),
    "IDP": Metric(lambda counts: _percent(counts[IDTP], _output_boxes(counts)), Depth.IDENTITY),
    "IDR": Metric(lambda counts: _percent(counts[IDTP], truth_boxes(counts)), Depth.IDENTITY),
    "FP": _count(FP, lower_is_better=True),
    "FN": _count(FN, lower_is_better=True),
    "IDSW": _count(IDSW, lower_is_better=True),
    "Frag": _count(FRAG, lower_is_better=True),
    "MT": _count(MT, lower_is_better=False),
    "PT": _count(PT, lower_is_better=False),
    "ML": _count(ML, lower_is_better=True),
    "Recall": Metric(lambda counts: _percent(counts[TP], truth_boxes(counts))),
    "Precision": Metric(lambda counts: _percent(counts[TP], _output_boxes(counts))),
    "FAR": Metric(_false_alarms_per_frame, lower_is_better=True),
}
MASK_METRICS = {"sMOTSA": Metric(_accuracy(OVERLAP)), "MOTSA": BOX_METRICS["MOTA"], "MOTSP": BOX_METRICS["MOTP"]}


def _pr_metric(name: str, formula: Formula | None = None) -> Metric:
    """A box metric along the curve, with its own formula unless another is given."""
    plain = BOX_METRICS[name]
    return Metric(formula or plain.formula, lower_is_better=plain.lower_is_better, along_curve=True)


PR_METRICS = {
    "PR-MOTA": _pr_metric("MOTA"),
    "PR-MOTP": _pr_metric("MOTP"),
    "PR-MT": _pr_metric("MT", lambda counts: _percent(counts[MT], counts[OBJECTS])),
    "PR-ML": _pr_metric("ML", lambda counts: _percent(counts[ML], counts[OBJECTS])),
    "PR-FP": _pr_metric("FP"),
    "PR-FN": _pr_metric("FN"),
    "PR-IDSW": _pr_metric("IDSW"),
    "PR-Frag": _pr_metric("Frag"),
}
METRICS = {**PR_METRICS, **MASK_METRICS, **BOX_METRICS}


def metric_names(rules: Rules) -> list[str]:
    """The metrics that these rules define, the benchmark's own first."""
    names: list[str] = []
    if rules.thresholds:
        names += PR_METRICS
    if rules.masks:
        names += MASK_METRICS
    return [*names, *BOX_METRICS]


def compute_metrics(counts: FloatArray, rules: Rules) -> MetricValues:
    """Every metric of one (count, threshold) array; None for those that it is too short for."""
    values: MetricValues = {}
    for name in metric_names(rules):
        metric = METRICS[name]
        if metric.along_curve and counts.shape[-1] == 1:
            continue
        if metric.depth > len(counts):
            values[name] = None
        elif metric.is_count:
            values[name] = int(metric(counts))
        else:
            values[name] = float(metric(counts))
    return values
