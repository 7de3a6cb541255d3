"""`submit` and `jobs`: a search as a job on a cluster, through Ray's Jobs API."""

import json
import logging
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracktune.core.content import release
from tracktune.core.environment import environment
from tracktune.core.errors import InputError, TracktuneError, suggest
from tracktune.core.files import write_text
from tracktune.execution.ray import QUIET_RAY, TOKEN_HINT, require_listener

log = logging.getLogger(__name__)

ORDER, SPEC = "order.json", "spec.yaml"
STARTED, REFUSED = "Started. MLflow: ", "Refused: "
"""How the job's log tells `submit` what came of its checks."""
POLL_SECONDS = 0.3
ADDRESS_HINT = "Give the address of its Jobs API, such as http://127.0.0.1:8265."


@dataclass(frozen=True)
class Submitted:
    job: str
    link: str


@dataclass(frozen=True)
class JobState:
    job: str
    search: str
    status: str
    started: float | None


class Cluster:
    def __init__(self, address: str) -> None:
        """`address` is that of Ray's Jobs API. The token comes from RAY_AUTH_TOKEN or ~/.ray/auth_token."""
        self.address = (address if "://" in address else f"http://{address}").rstrip("/")
        if not self.address.startswith("http"):
            raise InputError(f"{address} is not an HTTP address. {ADDRESS_HINT}")
        require_listener(self.address, ADDRESS_HINT)
        # Ray would let RAY_ADDRESS override the address that was asked for.
        with environment(**QUIET_RAY, RAY_ADDRESS=self.address, RAY_API_SERVER_ADDRESS=self.address):
            from ray.job_submission import JobSubmissionClient

            logging.getLogger("ray").setLevel(logging.WARNING)
            for name in ("ray.dashboard.modules.dashboard_sdk", "ray._private.runtime_env.packaging"):
                logging.getLogger(name).setLevel(logging.WARNING)
            with self._explained():
                self._client: Any = JobSubmissionClient(self.address)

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

    def submit(
        self,
        spec: Path | str,
        *,
        labels: tuple[str, ...] = (),
        skip_missing: bool = False,
        store: Path | str | None = None,
        tracking_uri: str | None = None,
        workers: int | None = None,
        **dataset: Any,
    ) -> Submitted:
        """Returns once the job has found its data, store and tracking server. Paths are as the cluster sees them."""
        with tempfile.TemporaryDirectory(prefix="tracktune-") as folder:
            from tracktune.api.jobs import _pack

            name = _pack(Path(spec), labels, dataset, Path(folder))
            order = {
                "release": release(),
                "skip_missing": skip_missing,
                "workers": workers,
                "options": {
                    "TRACKTUNE_STORE": store and str(Path(store).absolute()),
                    "MLFLOW_TRACKING_URI": tracking_uri,
                },
                "fallbacks": {key: os.environ.get(key) for key in ("TRACKTUNE_STORE", "MLFLOW_TRACKING_URI")},
            }
            write_text(Path(folder, ORDER), json.dumps(order))
            with self._explained():
                job = self._client.submit_job(
                    entrypoint="python -m tracktune.cli.job",
                    submission_id=f"tracktune-{secrets.token_hex(4)}",
                    runtime_env={"working_dir": folder},
                    metadata={"tracktune": name},
                )
        log.info("Sent job %s; it is checking its data.", job)
        for line in self.logs(job, follow=True):
            if line.startswith(STARTED):
                return Submitted(job, line.removeprefix(STARTED))
            if line.startswith(REFUSED):
                raise InputError(f"On the cluster: {line.removeprefix(REFUSED)}")
            if "No module named" in line and "tracktune" in line:
                raise InputError(f"The cluster does not have this tracktune, {release()}. Install it on every node.")
        ending = list(self.logs(job))[-5:] or [str(self._client.get_job_info(job).message)]
        raise TracktuneError(f"Job {job} ended before its search began:\n" + "\n".join(ending))

    def jobs(self) -> list[JobState]:
        """tracktune's jobs, oldest first."""
        with self._explained():
            ours = [each for each in self._client.list_jobs() if "tracktune" in (each.metadata or {})]
        return [
            JobState(each.submission_id, each.metadata["tracktune"], each.status.value, (each.start_time or 0) / 1000)
            for each in sorted(ours, key=lambda each: each.start_time or 0)
        ]

    def status(self, job: str) -> str:
        """PENDING, RUNNING, SUCCEEDED, FAILED or STOPPED."""
        with self._explained():
            return str(self._client.get_job_status(job).value)

    def logs(self, job: str, follow: bool = False) -> Iterator[str]:
        """The lines of a job's log; with `follow`, until the job ends."""
        self._require(job)
        shown = 0
        while True:
            is_last = not follow or self.status(job) not in ("PENDING", "RUNNING")
            with self._explained():
                lines = self._client.get_job_logs(job).split("\n")
            complete = lines if is_last and lines[-1] else lines[:-1]
            yield from complete[shown:]
            shown = len(complete)
            if is_last:
                return
            time.sleep(POLL_SECONDS)

    def stop(self, job: str) -> str:
        """Returns the job's final status. Submitting the same search again resumes it."""
        self._require(job)
        with self._explained():
            self._client.stop_job(job)
        while (status := self.status(job)) in ("PENDING", "RUNNING"):
            time.sleep(POLL_SECONDS)
        return status

    def _require(self, job: str) -> None:
        if job not in (known := [each.job for each in self.jobs()]):
            raise InputError(f"{self.address} has no tracktune job {job}. {suggest(job, known) if known else ''}")
