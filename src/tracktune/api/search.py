"""`search`: from a spec to a finished, logged search."""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from tracktune.api.options import DataOptions
from tracktune.core.content import digest_files
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.execution.scheduler import Scheduler
from tracktune.mlflow_log.live import LiveLog
from tracktune.mlflow_log.pending import unlogged_marker
from tracktune.pipeline.documents import to_yaml
from tracktune.reports.html import html_report
from tracktune.results.progress import Progress
from tracktune.results.search_result import RECORD, REPORT, SPEC, SearchResult
from tracktune.results.store import DRAFT, Store
from tracktune.search.plan import make_plan
from tracktune.search.run import Listener, run_plan
from tracktune.spec.schema import Spec, load_spec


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
    **dataset: Unpack[DataOptions],
) -> SearchResult:
    """Run a search, or what is missing of it, and log it to MLflow.

    Args:
        spec: The spec's file.
        labels: Search only the trackers with these labels.
        skip_missing: Leave out the trackers whose frames the data lacks, and the named sequences that it lacks.
        store: The store's folder. By default TRACKTUNE_STORE, or else ./tracktune-store.
        workers: 0 keeps all work in this process, and any other number starts a local Ray of that size. By default
            a search starts here, and moves to a local Ray on all cores as soon as it proves long enough to gain.
        ray_address: A running cluster to use, as HOST:PORT or auto. `workers` then limits the CPUs that are used.
        on_progress: Called about ten times a second.
        mlflow_patience: If MLflow is down when the search ends, the seconds for which it is tried again.
        **dataset: Replacements for keys of the spec's `dataset`, such as `path`.

    Returns:
        The winners, and the paths of the table and the report.

    Raises:
        InputError: The spec or the data is wrong, or the same search is running already.
        TracktuneError: Every trial failed.

    Example:
        >>> result = tracktune.run_search("street.yaml", detectors=("FRCNN",))
        >>> result.best[0].config
        {'tracker': 'iou', 'params': {...}}
    """
    plan = make_plan(load_spec(Path(spec)).with_data(dataset), Path(spec), labels, skip_missing)
    identity = plan.identity()
    opened = Store(store)
    opened.create()
    with_frames = plan.sequences_with_frames
    for sequence in with_frames:
        sequence.pixels().verify(sequence.length, sequence.size, opened.cache)
    folder = opened.search_folder(plan.spec.name, identity)

    with opened.exclusive(folder), LiveLog(opened, plan.spec.name, identity) as live:
        draft = _empty_draft(folder)
        listeners: list[Listener] = [live.progress]
        if on_progress:
            listeners.append(on_progress)
        with (
            opened.counts() as counts,
            Scheduler(
                counts, opened.cache, workers=workers, ray_address=ray_address, with_frames=with_frames
            ) as scheduler,
        ):
            record = run_plan(plan, identity, draft, scheduler, listeners)
        result = _complete(SearchResult(record, draft), plan.spec, folder)
        return live.publish(result, mlflow_patience)


def _empty_draft(folder: Path) -> Path:
    """A search is written aside, so that an earlier start's results stand until it is complete."""
    draft = folder / DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    return draft


def _complete(draft: SearchResult, spec: Spec, folder: Path) -> SearchResult:
    """Write the draft's last files, and move them all into place."""
    write_text(draft.folder / SPEC, to_yaml(spec.written()))
    write_text(draft.folder / REPORT, html_report(draft, draft.best))
    draft.record.checksums = {path.name: digest_files([path]) for path in draft.tables}
    draft.save_record()
    unlogged_marker(folder).touch()
    _withdraw_if_other_code(folder, draft)
    for path in draft.files:
        path.replace(folder / path.name)
    shutil.rmtree(draft.folder)
    return SearchResult(draft.record, folder)


def _withdraw_if_other_code(folder: Path, draft: SearchResult) -> None:
    """A crash while the files are moved must not leave the record of old code beside the tables of new."""
    with contextlib.suppress(InputError, OSError):  # there is no earlier record, or it is damaged
        earlier = [study.tracker_sources for study in SearchResult.load(folder).record.studies]
        if earlier != [study.tracker_sources for study in draft.record.studies]:
            (folder / RECORD).unlink()
