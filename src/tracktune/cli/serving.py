"""The servers: MLflow's dashboard, and jobs on a Ray cluster."""

import contextlib
import time
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import tracktune
from tracktune.cli import options
from tracktune.cli.options import Choice, with_data_options
from tracktune.cli.printing import note, say, say_table
from tracktune.core.errors import TracktuneError

app = typer.Typer()
jobs = typer.Typer(no_args_is_help=True, help="Searches on a cluster.")
app.add_typer(jobs, name="jobs")

Address = Annotated[str, Option(metavar="URL", envvar="RAY_API_SERVER_ADDRESS", help="Ray's Jobs API.")]
Job = Annotated[str, Argument(metavar="JOB")]
LOCAL_JOBS_API = "http://127.0.0.1:8265"


@app.command()
def dashboard(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The search to open. [default: the latest]")] = None,
    port: Annotated[int | None, Option(min=0, max=65535, help="[default: 5000, or any free one]")] = None,
    store: options.Store = None,
) -> None:
    """Browse the searches in MLflow, on this machine only."""
    with contextlib.suppress(KeyboardInterrupt), tracktune.dashboard(name, port=port, store=store) as board:
        say(f"Runs:   {board.runs}")
        if board.report:
            say(f"Report: {board.report}")
        if board.server:
            note("Ctrl-C stops it.")
            raise TracktuneError(f"MLflow ended with status {board.server.wait()}. See dashboard.log in the store.")


@app.command()
def sync(store: options.Store = None) -> None:
    """Log the searches that finished while MLflow was down."""
    names = tracktune.sync(store)
    say(f"Logged {', '.join(names)}." if names else "MLflow has every search that was meant for it.")


@app.command()
@with_data_options
def submit(
    spec: options.SpecFile,
    choice: Choice,
    address: Address = LOCAL_JOBS_API,
    data: options.DataOverride = None,
    labels: options.Labels = None,
    skip_missing: options.SkipMissing = False,
    workers: Annotated[int | None, Option(min=1, help="Use at most this many of the cluster's CPUs.")] = None,
    store: Annotated[Path | None, Option(metavar="DIR", help="On the head. [default: its TRACKTUNE_STORE]")] = None,
    tracking_uri: Annotated[str | None, Option(help="As the head sees it. [default: its MLFLOW_TRACKING_URI]")] = None,
    wait: Annotated[bool, Option("--wait", help="Follow the log, and exit with the job's status.")] = False,
) -> None:
    """Run a search as a job on a Ray cluster. Paths of data are as the cluster sees them."""
    cluster = tracktune.Cluster(address)
    sent = cluster.submit(
        spec,
        labels=tuple(labels or ()),
        skip_missing=skip_missing,
        store=store,
        tracking_uri=tracking_uri,
        workers=workers,
        path=data,
        **choice,
    )
    say(f"Job:    {sent.job}\nMLflow: {sent.link}")
    if wait:
        _follow(cluster, sent.job)


def _follow(cluster: "tracktune.Cluster", job: str) -> None:
    try:
        for line in cluster.logs(job, follow=True):
            say(line)
    except KeyboardInterrupt:
        note(f"The job goes on. To end it: tracktune jobs stop {job} --address {cluster.address}")
        raise
    if (status := cluster.status(job)) != "SUCCEEDED":
        raise TracktuneError(f"Job {job} ended as {status}. Submitting the same search again resumes it.")


@jobs.command("list")
def list_jobs(address: Address = LOCAL_JOBS_API) -> None:
    """Every search that was submitted."""
    rows = [
        [each.job, each.search, each.status, time.strftime("%Y-%m-%d %H:%M", time.localtime(each.started))]
        for each in tracktune.Cluster(address).jobs()
    ]
    say_table([["Job", "Search", "Status", "Started"], *rows])


@jobs.command()
def logs(
    job: Job, address: Address = LOCAL_JOBS_API, follow: Annotated[bool, Option("--follow", "-f")] = False
) -> None:
    """A job's log."""
    for line in tracktune.Cluster(address).logs(job, follow):
        say(line)


@jobs.command()
def stop(job: Job, address: Address = LOCAL_JOBS_API) -> None:
    """Stop a job. Submitting the same search again resumes it."""
    say(f"{job}: {tracktune.Cluster(address).stop(job)}")
