"""A winner's metrics in each class. A search keeps only their sum, so the winner is scored once more."""

from dataclasses import replace

from tracktune.execution.scheduler import Scheduler
from tracktune.execution.workload import Workload
from tracktune.metrics.classes import class_name, metrics_by_class
from tracktune.metrics.formulas import MetricValues
from tracktune.results.record import Winner


def winner_classes(winner: Winner, scheduler: Scheduler, workload: Workload) -> dict[str, MetricValues]:
    """What `Winner.classes` holds. The counts are stored like any others, so a second call links nothing."""
    if not workload.rules.per_class:
        return {}
    sequences = workload.sequences
    classes = sorted({category for sequence in sequences if sequence.truth for category in sequence.truth.classes})
    if len(classes) == 1:
        name = class_name(sequences[0], classes[0])
        return {name: winner.metrics} if name else {}
    params = workload.tracker.load().Params.model_validate(winner.config["params"])
    (counts,) = scheduler.score(replace(workload, classes=tuple(classes), blocks=()), [params])
    if counts is None:
        return {}
    return metrics_by_class(
        (sequence, {category: counts[:, number, [place]] for place, category in enumerate(classes)})
        for number, sequence in enumerate(sequences)
    )
