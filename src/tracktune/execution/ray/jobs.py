"""tracktune's jobs on a cluster, through Ray's Jobs API."""

import functools
import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracktune.core import clock
from tracktune.core.environment import environment
from tracktune.core.errors import InputError, TracktuneError, suggest
from tracktune.execution.ray.settings import QUIET_RAY, TOKEN_HINT, require_listener

log = logging.getLogger(__name__)


POLL_SECONDS = 0.3
UNFINISHED = ("PENDING", "RUNNING")
METADATA_KEY = "tracktune"
"""It marks a job as ours, and holds the name of its search."""
NO_AGENT = "No available agent"
"""What a head that has just started answers to a job, after waiting ten seconds for its agent."""
AGENT_START_SECONDS = 300
ADDRESS_HINT = "Give the address of its Jobs API, such as http://127.0.0.1:8265."


@dataclass(frozen=True)
class JobState:
    """A search that was submitted to a cluster."""

    job: str
    """Its id."""
    search: str
    """The name of its search."""
    status: str
    """PENDING, RUNNING, SUCCEEDED, FAILED or STOPPED."""
    started: float | None
    """In seconds since 1970."""


class JobsClient:
    """Starts, lists, follows and stops jobs."""

    def __init__(self, address: str) -> None:
        """Connect to a cluster. The token comes from RAY_AUTH_TOKEN or ~/.ray/auth_token.

        Args:
            address: That of Ray's Jobs API, such as http://127.0.0.1:8265.

        Raises:
            InputError: Nothing answers there as that API does, or it refuses the token.
        """
        self.address = (address if "://" in address else f"http://{address}").rstrip("/")
        if not self.address.startswith("http"):
            raise InputError(f"{address} is not an HTTP address. {ADDRESS_HINT}")
        require_listener(self.address, ADDRESS_HINT)
        # Ray would let RAY_ADDRESS override the address that was asked for.
        with environment(**QUIET_RAY, RAY_ADDRESS=self.address, RAY_API_SERVER_ADDRESS=self.address):
            from ray.job_submission import JobSubmissionClient

            for name in ("ray", "ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
                logging.getLogger(name).setLevel(logging.WARNING)
            with self._explained():
                self._client: Any = JobSubmissionClient(self.address)

    def jobs(self) -> list[JobState]:
        """List tracktune's jobs, oldest first."""
        with self._explained():
            ours = [job for job in self._client.list_jobs() if METADATA_KEY in (job.metadata or {})]
        return [
            JobState(
                job=job.submission_id,
                search=job.metadata[METADATA_KEY],
                status=job.status.value,
                started=(job.start_time or 0) / 1000,
            )
            for job in sorted(ours, key=lambda job: job.start_time or 0)
        ]

    def status(self, job: str) -> str:
        """Ask how a job is doing.

        Args:
            job: Its id.

        Returns:
            PENDING, RUNNING, SUCCEEDED, FAILED or STOPPED.
        """
        with self._explained():
            return str(self._client.get_job_status(job).value)

    def logs(self, job: str, follow: bool = False) -> Iterator[str]:
        """Read a job's log.

        Args:
            job: Its id.
            follow: Whether to go on until the job ends.

        Yields:
            Each line.
        """
        self._require(job)
        shown = 0
        while True:
            is_last_look = not follow or self.status(job) not in UNFINISHED
            with self._explained():
                *lines, unfinished_line = self._client.get_job_logs(job).split("\n")
            if is_last_look and unfinished_line:
                lines.append(unfinished_line)
            yield from lines[shown:]
            shown = len(lines)
            if is_last_look:
                return
            time.sleep(POLL_SECONDS)

    def stop(self, job: str) -> str:
        """Stop a job, and wait until it has ended. Submitting the same search again resumes it.

        Args:
            job: Its id.

        Returns:
            Its final status.
        """
        self._require(job)
        with self._explained():
            self._client.stop_job(job)
        while (status := self.status(job)) in UNFINISHED:
            time.sleep(POLL_SECONDS)
        return status

    def _start(self, command: str, folder: Path, search: str) -> str:
        """Run a command on the head, in a copy of a folder. Returns the job's id."""
        submit = functools.partial(
            self._client.submit_job,
            entrypoint=command,
            submission_id=f"tracktune-{secrets.token_hex(4)}",
            runtime_env={"working_dir": str(folder)},
            metadata={METADATA_KEY: search},
        )
        deadline = clock.now() + AGENT_START_SECONDS
        with self._explained():
            while clock.now() < deadline:
                try:
                    return str(submit())
                except RuntimeError as error:
                    if NO_AGENT not in str(error):
                        raise
                log.info("The head cannot start jobs yet; waiting for it.")
        raise TracktuneError(
            f"The head at {self.address} has no agent to start jobs. Its dashboard_agent.log says why."
        )

    def _last_words(self, job: str) -> list[str]:
        """The end of a job's log, or else what Ray says of it."""
        return list(self.logs(job))[-5:] or [str(self._client.get_job_info(job).message)]

    def _require(self, job: str) -> None:
        known = [state.job for state in self.jobs()]
        if job not in known:
            raise InputError(f"{self.address} has no tracktune job {job}. {suggest(job, known) if known else ''}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from ray.exceptions import AuthenticationError

        try:
            yield
        except AuthenticationError:
            raise InputError(
                f"The Ray cluster at {self.address} refused the token, or got none. {TOKEN_HINT}"
            ) from None
        except (OSError, RuntimeError, KeyError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"{self.address} does not answer as Ray's Jobs API ({cause}). {ADDRESS_HINT}") from None
