"""`search`: from a spec to a finished, logged search."""

import logging
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tracktune import __version__
from tracktune.core.errors import TracktuneError
from tracktune.core.files import write_text
from tracktune.execution.scheduler import Scheduler
from tracktune.mlflow_log.live import LiveLog, unlogged_marker
from tracktune.pipeline.documents import to_yaml
from tracktune.results.progress import BestSoFar, Progress
from tracktune.results.record import Record
from tracktune.results.search_result import RECORD, REPORT, SPEC, TABLE, SearchResult
from tracktune.results.store import Store
from tracktune.results.tables import write_table
from tracktune.search.plan import Plan, make_plan
from tracktune.search.study import StudyRun
from tracktune.spec.schema import effective_spec

log = logging.getLogger(__name__)

PROGRESS_EVERY_SECONDS = 0.1


def run_search(
    spec: Path | str,
    *,
    labels: tuple[str, ...] = (),
    skip_missing: bool = False,
    store: Path | str | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    on_progress: Callable[[Progress], None] | None = None,
    mlflow_patience: float = 0.0,
    **dataset: Any,
) -> SearchResult:
    """Run a search, or what is missing of it. `dataset` overrides keys of the spec's `dataset`, such as `path`.

    `workers=0` keeps all work in this process, and any other number starts a local Ray of that size. By default a
    search starts here, and moves to a local Ray on all cores as soon as it proves long enough to gain from that.
    If MLflow is down when the search ends, it is tried again for `mlflow_patience` seconds.
    """
    plan = make_plan(effective_spec(Path(spec), dataset), Path(spec), labels, skip_missing)
    archive, identity = Store(store), plan.identity()
    archive.create()
    with_frames = [
        each for study in plan.studies if study.needs_frames for each in (*study.workload.sequences, *study.validation)
    ]
    for sequence in with_frames:
        sequence.pixels().verify(sequence.length, sequence.size, archive.cache)
    folder = archive.search_folder(plan.spec.name, identity)

    with archive.exclusive(folder), LiveLog(archive, plan.spec.name, identity) as live:
        draft = folder / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        with archive.counts() as counts, Scheduler(counts, archive.cache, workers, ray_address) as scheduler:
            scheduler.with_frames = with_frames
            record = _search(plan, identity, draft, scheduler, [live.progress, *([on_progress] if on_progress else [])])
        return live.publish(_complete(SearchResult(record, draft), plan, folder), mlflow_patience)


def _search(
    plan: Plan, identity: str, draft: Path, scheduler: Scheduler, listeners: list[Callable[[Progress], None]]
) -> Record:
    runs = [StudyRun(study, plan, draft, number) for number, study in enumerate(plan.studies)]
    started, reported = time.monotonic(), 0.0

    def tick(force: bool = False) -> None:
        nonlocal reported
        if force or time.monotonic() - reported > PROGRESS_EVERY_SECONDS:
            reported = time.monotonic()
            progress = _progress(plan, runs, reported - started)
            for listener in listeners:
                listener(progress)

    with ExitStack() as stack:
        for run in runs:
            stack.callback(run.writer.abandon)
        scheduler.on_tick = tick
        try:
            scheduler.run([campaign for run in runs for campaign in run.campaigns])
        finally:
            tick(force=True)
        studies, winners, tables = zip(*(run.conclude(scheduler) for run in runs), strict=True)
    if not any(winners):
        raise TracktuneError(f"Every trial failed, the defaults too. The first: {studies[0].failures[0].cause}")
    write_table(draft / TABLE, list(tables))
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
        studies=list(studies),
        best=[winner for each in winners for winner in each],
    )


def _progress(plan: Plan, runs: list[StudyRun], seconds: float) -> Progress:
    campaigns = [campaign for run in runs for campaign in run.campaigns]
    done = sum(each.trials_done * each.points_per_trial for each in campaigns)
    total = sum(each.trials * each.points_per_trial for each in campaigns)
    budget = plan.spec.sampler and plan.spec.sampler.seconds
    best = []
    for run in runs:
        if leader := run.campaign.leaders[0]:
            study = run.study
            params = {
                name: getattr(leader.params, name) for name in study.space.ranges if name not in study.space.pinned
            }
            best.append(BestSoFar(study.label, study.detector, plan.objectives[0].title, leader.value, params))
    return Progress(done, total, min(1.0, max(done / total, seconds / budget if budget else 0.0)), best)


def _complete(draft: SearchResult, plan: Plan, folder: Path) -> SearchResult:
    """Move the draft into place."""
    from tracktune.reports.html import html_report

    write_text(draft.folder / SPEC, to_yaml(plan.spec.written()))
    write_text(draft.folder / REPORT, html_report(draft, draft.best))
    write_text(draft.folder / RECORD, draft.record.model_dump_json(indent=1))
    unlogged_marker(folder).touch()
    for path in draft.files:
        path.replace(folder / path.name)
    shutil.rmtree(draft.folder)
    return SearchResult(draft.record, folder)
