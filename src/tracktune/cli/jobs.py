"""`tracktune jobs`: lists, follows and stops the searches that `submit` sent."""

import time
from typing import Annotated

from typer import Argument, Option, Typer

import tracktune
from tracktune.cli.options import LOCAL_JOBS_ADDRESS, JobsAddress
from tracktune.cli.printing import say, say_table

Job = Annotated[str, Argument(metavar="JOB")]

app = Typer(name="jobs", no_args_is_help=True, help="Searches on a cluster.")


@app.command("list")
def list_jobs(address: JobsAddress = LOCAL_JOBS_ADDRESS) -> None:
    """Every search that was submitted."""
    rows = [["Job", "Search", "Status", "Started"]]
    for state in tracktune.Cluster(address).jobs():
        started = time.strftime("%Y-%m-%d %H:%M", time.localtime(state.started))
        rows.append([state.job, state.search, state.status, started])
    say_table(rows)


@app.command()
def logs(
    job: Job,
    address: JobsAddress = LOCAL_JOBS_ADDRESS,
    follow: Annotated[bool, Option("--follow", "-f")] = False,
) -> None:
    """A job's log."""
    for line in tracktune.Cluster(address).logs(job, follow=follow):
        say(line)


@app.command()
def stop(job: Job, address: JobsAddress = LOCAL_JOBS_ADDRESS) -> None:
    """Stop a job. Submitting the same search again resumes it."""
    status = tracktune.Cluster(address).stop(job)
    say(f"{job}: {status}")
