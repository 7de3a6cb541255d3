"""`submit` and `jobs`: a search as a job on a Ray cluster."""

import json
import logging
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from tracktune.api.job_order import ORDER_FILE, REFUSED, STARTED, Order
from tracktune.api.options import DataOptions
from tracktune.core.content import release
from tracktune.core.errors import InputError, TracktuneError
from tracktune.core.files import write_text
from tracktune.execution.ray.jobs import JobsClient

log = logging.getLogger(__name__)


JOB_COMMAND = "python -m tracktune.cli.job"


@dataclass(frozen=True)
class Submitted:
    """What `Cluster.submit` returns."""

    job: str
    """The job's id, which `logs`, `status` and `stop` take."""
    link: str
    """Where MLflow shows the search."""


class Cluster(JobsClient):
    """A Ray cluster that runs searches as jobs.

    Example:
        >>> cluster = tracktune.Cluster("http://127.0.0.1:8265")
        >>> submitted = cluster.submit("street.yaml", path="/data/street")
        >>> for line in cluster.logs(submitted.job, follow=True):
        ...     print(line)
    """

    def submit(
        self,
        spec: Path | str,
        *,
        labels: tuple[str, ...] = (),
        skip_missing: bool = False,
        store: Path | str | None = None,
        tracking_uri: str | None = None,
        workers: int | None = None,
        **dataset: Unpack[DataOptions],
    ) -> Submitted:
        """Start a search on the cluster, and return once it has found its data, store and tracking server.

        Args:
            spec: The spec's file. It is sent with its plug-in files.
            labels: Search only the trackers with these labels.
            skip_missing: As for `run_search`.
            store: A folder on the head. By default the head's TRACKTUNE_STORE, or else yours.
            tracking_uri: MLflow, as the head sees it. By default the head's MLFLOW_TRACKING_URI, or else yours.
            workers: Use at most this many of the cluster's CPUs.
            **dataset: Replacements for keys of the spec's `dataset`. Paths are as the cluster sees them.

        Returns:
            The job's id, and a link to MLflow.

        Raises:
            InputError: The spec is wrong, or the job refused to start.
            TracktuneError: The job ended before its search began.
        """
        from tracktune.api.spec_bundle import bundle_spec

        options = {
            "TRACKTUNE_STORE": str(Path(store).absolute()) if store else None,
            "MLFLOW_TRACKING_URI": tracking_uri,
        }
        order = Order(
            release=release(),
            skip_missing=skip_missing,
            workers=workers,
            options=options,
            fallbacks={variable: os.environ.get(variable) for variable in options},
        )
        with tempfile.TemporaryDirectory(prefix="tracktune-") as folder:
            name = bundle_spec(Path(spec), labels, dataset, Path(folder))
            write_text(Path(folder, ORDER_FILE), json.dumps(order))
            job = self._start(JOB_COMMAND, Path(folder), name)
        log.info("Sent job %s; it is checking its data.", job)
        return Submitted(job, self._await_link(job))

    def _await_link(self, job: str) -> str:
        for line in self.logs(job, follow=True):
            if line.startswith(STARTED):
                return line.removeprefix(STARTED)
            if line.startswith(REFUSED):
                raise InputError(f"On the cluster: {line.removeprefix(REFUSED)}")
            if "No module named" in line and "tracktune" in line:
                raise InputError(f"The cluster does not have this tracktune, {release()}. Install it on every node.")
        raise TracktuneError(f"Job {job} ended before its search began:\n" + "\n".join(self._last_words(job)))
