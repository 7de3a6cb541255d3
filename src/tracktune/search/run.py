"""Runs all the studies of a plan together, and writes their tables."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path

from tracktune import __version__
from tracktune.core import clock
from tracktune.core.errors import TracktuneError
from tracktune.execution.ledger import refuse_mixed_code
from tracktune.execution.scheduler import Scheduler
from tracktune.results.progress import BestSoFar, Progress
from tracktune.results.record import Record
from tracktune.results.search_result import TABLE
from tracktune.results.tables import write_table
from tracktune.search.plan import Plan
from tracktune.search.study_run import StudyRun

PROGRESS_EVERY_SECONDS = 0.1

Listener = Callable[[Progress], None]


def run_plan(plan: Plan, identity: str, folder: Path, scheduler: Scheduler, listeners: list[Listener]) -> Record:
    """Score every point, write the table, the counts and the Optuna study into `folder`, and return the record."""
    runs = [StudyRun(study, plan, folder / f"counts-{number}.parquet") for number, study in enumerate(plan.studies)]
    reporter = _ProgressReporter(plan, runs, listeners)
    scheduler.on_tick = reporter.report_if_due
    with ExitStack() as stack:
        for run in runs:
            stack.callback(run.abandon)
        try:
            scheduler.run([loop for run in runs for loop in run.loops])
        finally:
            reporter.report()
        results = [run.conclude(scheduler) for run in runs]
    refuse_mixed_code((study.workload.tracker, study.workload.ledger.sources) for study in plan.studies)
    winners = [winner for result in results for winner in result.winners]
    if not winners:
        raise TracktuneError(f"Every trial failed, the defaults too. The first: {results[0].record.failures[0].cause}")
    write_table(folder / TABLE, [result.table for result in results])
    return Record(
        id=identity,
        name=plan.spec.name,
        version=__version__,
        finished=time.time(),
        rules=plan.rules.name,
        dataset=plan.spec.dataset,
        objectives=list(plan.objectives),
        folds=plan.spec.folds,
        skipped=plan.skipped,
        studies=[result.record for result in results],
        best=winners,
    )


class _ProgressReporter:
    def __init__(self, plan: Plan, runs: list[StudyRun], listeners: list[Listener]) -> None:
        self._plan = plan
        self._runs = runs
        self._listeners = listeners
        self._started = clock.now()
        self._reported = -math.inf

    def report_if_due(self) -> None:
        if clock.now() - self._reported > PROGRESS_EVERY_SECONDS:
            self.report()

    def report(self) -> None:
        self._reported = clock.now()
        loops = [loop for run in self._runs for loop in run.loops]
        done = sum(loop.trials_done * loop.points_per_trial for loop in loops)
        total = sum(loop.trials * loop.points_per_trial for loop in loops)
        share = done / total
        sampler = self._plan.spec.sampler
        if sampler and sampler.seconds:
            share = max(share, (self._reported - self._started) / sampler.seconds)
        progress = Progress(points=done, total=total, share=min(share, 1.0), best=list(self._best_so_far()))
        for listener in self._listeners:
            listener(progress)

    def _best_so_far(self) -> Iterator[BestSoFar]:
        for run in self._runs:
            space = run.study.space
            if leader := run.loop.leaders[0]:
                yield BestSoFar(
                    label=run.study.label,
                    detector=run.study.detector,
                    objective=self._plan.objectives[0].title,
                    value=leader.value,
                    params={name: getattr(leader.params, name) for name in space.ranges if name not in space.pinned},
                )
