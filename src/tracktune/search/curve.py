"""The V-IOU paper's Figure 2: the winner's metrics as its score floor alone changes."""

import numpy as np

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.rules import Rules
from tracktune.execution.scheduler import Scheduler
from tracktune.execution.workload import Workload
from tracktune.metrics.counts import Depth
from tracktune.metrics.formulas import compute_metrics, sum_over_sequences
from tracktune.results.record import CurvePoint
from tracktune.search.study import Study
from tracktune.spec.ranges import distinct_scores
from tracktune.trackers.params import Params, Role

CURVE_POINTS = 12


def score_floor_curve(study: Study, winner: Params, scheduler: Scheduler, trials: int) -> list[CurvePoint]:
    """The curve has no more points than the search had `trials`: a chart may not cost more than its search."""
    workload = study.workload
    if workload.rules.thresholds:
        return _along_protocol(workload, winner, scheduler)
    score_floor = study.tracker.parameter_with(Role.SCORE_FLOOR)
    if score_floor is None:
        return []
    thresholds = _spread(_candidates(study, score_floor), min(CURVE_POINTS, trials))
    settings = [winner.model_copy(update={score_floor: threshold}) for threshold in thresholds]
    scored = zip(thresholds, scheduler.score(workload, settings, Depth.CLEAR), strict=True)
    return [_point(threshold, counts, workload.rules) for threshold, counts in scored if counts is not None]


def _along_protocol(workload: Workload, winner: Params, scheduler: Scheduler) -> list[CurvePoint]:
    """The benchmark sweeps the floor itself, so the winner's counts hold the whole curve."""
    (counts,) = scheduler.score(workload, [winner])
    if counts is None:
        return []
    rules = workload.rules
    return [_point(threshold, counts[..., [place]], rules) for place, threshold in enumerate(rules.thresholds)]


def _candidates(study: Study, score_floor: str) -> AnyArray:
    listed = study.space.trial_axes.get(score_floor)
    if isinstance(listed, tuple):
        return np.sort([value for value in listed if value is not None])
    if study.tracker.links_slowly or study.tracker.links_together:
        return np.empty(0)  # other values would read frames or run a user's code, only for a chart
    return distinct_scores(study.workload.sequences)


def _spread(values: AnyArray, most: int) -> list[float]:
    places = np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)
    return [float(value) for value in values[np.unique(places)]]


def _point(threshold: float, counts: FloatArray, rules: Rules) -> CurvePoint:
    return CurvePoint(threshold=threshold, metrics=compute_metrics(sum_over_sequences(counts), rules))
