"""`tracktune search`: runs a spec on this machine, or on a cluster that it is part of."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

import tracktune
from tracktune.api.options import DataOptions
from tracktune.cli.options import (
    MAX_WORKERS,
    DataOverride,
    Json,
    Labels,
    SkipMissing,
    SpecFile,
    Store,
    with_data_options,
)
from tracktune.cli.printing import command_text, only_our_output, say, say_json

if TYPE_CHECKING:
    from tracktune.results.search_result import SearchResult

app = Typer()


@app.command()
@with_data_options
def search(
    spec: SpecFile,
    dataset: DataOptions,
    data: DataOverride = None,
    labels: Labels = None,
    skip_missing: SkipMissing = False,
    workers: Annotated[
        int | None,
        Option(
            min=0,
            max=MAX_WORKERS,
            help="Ray workers; 0 uses no Ray. [default: all cores, once the search is long enough]",
        ),
    ] = None,
    ray_address: Annotated[str | None, Option(help="A running cluster: HOST:PORT or auto.")] = None,
    require_mlflow: Annotated[
        bool,
        Option("--require-mlflow", help="Fail unless a tracking server logs the search. Waits an hour for it."),
    ] = False,
    store: Store = None,
    as_json: Json = False,
) -> None:
    """Run a search, or resume it."""
    from tracktune.cli.progress import progress_display
    from tracktune.cli.summary import note_failures, say_summary

    dataset["path"] = data
    mlflow_patience = 0.0
    if require_mlflow:
        from tracktune.api.submitted_job import MLFLOW_PATIENCE_SECONDS
        from tracktune.api.unattended import require_logged, require_tracking_server

        require_tracking_server(store)
        mlflow_patience = MLFLOW_PATIENCE_SECONDS
    with only_our_output(), progress_display() as on_progress:
        result = tracktune.run_search(
            spec,
            labels=tuple(labels or ()),
            skip_missing=skip_missing,
            store=store,
            workers=workers,
            ray_address=ray_address,
            on_progress=on_progress,
            mlflow_patience=mlflow_patience,
            **dataset,
        )
    note_failures(result)
    if as_json:
        say_json(result.as_json())
    else:
        say_summary(result)
        _say_next_steps(result, store)
    if require_mlflow:
        require_logged(result)


def _say_next_steps(result: "SearchResult", store: Path | None) -> None:
    export = ["export", result.record.name]
    detectors = {winner.detector for winner in result.best}
    if len(detectors) > 1:
        export += ["--detector", result.best[0].detector]
    say(f"Export: {command_text(*export, '-o', 'best.yaml', store=store)}")
    say(f"Browse: {command_text('dashboard', store=store)}")
