"""`tracktune submit`: sends a search to a Ray cluster."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import tracktune
from tracktune.api.options import DataOptions
from tracktune.cli.options import (
    LOCAL_JOBS_ADDRESS,
    MAX_WORKERS,
    DataOverride,
    JobsAddress,
    Labels,
    SkipMissing,
    SpecFile,
    with_data_options,
)
from tracktune.cli.printing import note, say
from tracktune.core.errors import TracktuneError

app = Typer()


@app.command()
@with_data_options
def submit(
    spec: SpecFile,
    dataset: DataOptions,
    address: JobsAddress = LOCAL_JOBS_ADDRESS,
    data: DataOverride = None,
    labels: Labels = None,
    skip_missing: SkipMissing = False,
    workers: Annotated[
        int | None, Option(min=1, max=MAX_WORKERS, help="Use at most this many of the cluster's CPUs.")
    ] = None,
    store: Annotated[Path | None, Option(metavar="DIR", help="On the head. [default: its TRACKTUNE_STORE]")] = None,
    tracking_uri: Annotated[str | None, Option(help="As the head sees it. [default: its MLFLOW_TRACKING_URI]")] = None,
    wait: Annotated[bool, Option("--wait", help="Follow the log, and exit with the job's status.")] = False,
) -> None:
    """Run a search as a job on a Ray cluster. Paths of data are as the cluster sees them."""
    dataset["path"] = data
    cluster = tracktune.Cluster(address)
    submitted = cluster.submit(
        spec,
        labels=tuple(labels or ()),
        skip_missing=skip_missing,
        store=store,
        tracking_uri=tracking_uri,
        workers=workers,
        **dataset,
    )
    say(f"Job:    {submitted.job}\nMLflow: {submitted.link}")
    if wait:
        _follow(cluster, submitted.job)


def _follow(cluster: "tracktune.Cluster", job: str) -> None:
    try:
        for line in cluster.logs(job, follow=True):
            say(line)
    except KeyboardInterrupt:
        note(f"The job goes on. To end it: tracktune jobs stop {job} --address {cluster.address}")
        raise
    status = cluster.status(job)
    if status != "SUCCEEDED":
        raise TracktuneError(f"Job {job} ended as {status}. Submitting the same search again resumes it.")
