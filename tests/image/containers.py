"""Starts the services of docker/compose.yaml in containers of the built image."""

import os
import subprocess

from tests.image.buildah import IMAGE
from tests.support.compose import SERVICES, Compose
from tests.support.processes import Started

OWN_PROCESSES = ("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
"""A container sees only its own processes, and they all end with its command."""
TIME_LIMITS = ("MLFLOW_HTTP_REQUEST_TIMEOUT", "RAY_agent_register_timeout_ms", "RAY_worker_register_timeout_seconds")
"""conftest.py raises them for a busy machine."""


class Containers(Compose):
    """Each service has its own files, and finds the others by name. They share this process's loopback.

    PostgreSQL is the machine's own, since its image may not be at hand.
    """

    def __init__(self, buildah, data):
        super().__init__()
        self._buildah = buildah
        self._data_mount = f"{data}:{data}:ro"
        self._hosts = self.folder / "hosts"
        self._hosts.write_text(f"127.0.0.1 localhost user {' '.join(SERVICES)}\n")
        self._containers = {}

    def command(self, service, words):
        if SERVICES[service]["image"] != IMAGE:
            return super().command(service, words)
        variables = {name: self.interpolated(value) for name, value in SERVICES[service]["environment"].items()}
        volumes = [self._mount(volume) for volume in SERVICES[service]["volumes"]]
        return self._in_container(service, map(self.interpolated, words), variables, volumes)

    def run(self, *words, **variables):
        """Start a command as a user would with `docker run`: with the data, and without the store."""
        return Started(*self._in_container("user", words, variables, [self._data_mount]), folder=self.folder)

    def _in_container(self, name, words, variables, volumes):
        variables = variables | {limit: os.environ[limit] for limit in TIME_LIMITS}
        options = [f"--hostname={name}", "--no-hosts"]
        options += [f"--env={variable}={value}" for variable, value in variables.items()]
        options += [f"--volume={volume}" for volume in (*volumes, f"{self._hosts}:/etc/hosts:ro")]
        return [*OWN_PROCESSES, *self._buildah.program, "run", *options, self._container(name), "--", *words]

    def _container(self, name):
        if name not in self._containers:
            self._containers[name] = self._buildah("from", "--pull-never", IMAGE)
            self._buildah("mount", self._containers[name])  # once, for its command and its health checks alike
        return self._containers[name]

    def _mount(self, volume):
        """Like Docker, make a named volume as a copy of the image's folder, with that folder's owner."""
        if "TRACKTUNE_DATA" in volume:
            return self._data_mount
        name, target = volume.split(":")
        folder = self.folder / name
        if not folder.exists():
            image_root = self._buildah("mount", self._container("untouched"))
            subprocess.check_call(["cp", "--archive", image_root + target, folder])
        return f"{folder}:{target}"
