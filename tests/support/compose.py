"""Starts the services of docker/compose.yaml as processes: the same commands, environment and health checks."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.support.processes import Started
from tests.support.scenes import REPOSITORY

SERVICES = yaml.safe_load((REPOSITORY / "docker/compose.yaml").read_text())["services"]
FINAL_STAGE = (REPOSITORY / "docker/Dockerfile").read_text().rpartition("\nFROM ")[2]
POSTGRES = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin"))), None)
JOBS_API, HEAD, MLFLOW = "http://127.0.0.1:8265", "127.0.0.1:6379", "http://127.0.0.1:5000"


class Compose:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))  # short, for Ray's sockets
        self.folder.chmod(0o755)
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.token, self.password = secrets.token_hex(32), secrets.token_hex(8)
        self.running = {}

    def _localised(self, text):
        """Service names become loopback, and volumes become folders."""
        given = {"RAY_AUTH_TOKEN": self.token, "POSTGRES_PASSWORD": self.password}
        text = re.sub(r"\$\{(\w+)(?::[-?]([^}]*))?\}", lambda found: given.get(found[1], found[2]), text)
        text = re.sub(r"(@|//|address=)(postgres|mlflow|head):", r"\g<1>127.0.0.1:", text)
        return re.sub(r"(^|=)/(store|artifacts)$", rf"\1{self.folder}/\2", text)

    def variables(self, service):
        image = dict(re.findall(r"^ENV (\w+)=(.*)$", FINAL_STAGE, re.MULTILINE))
        own = {name: self._localised(value) for name, value in SERVICES[service]["environment"].items()}
        cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        machine = {"HOME": str(self.folder), "RAY_TMPDIR": str(self.folder), "XDG_CACHE_HOME": cache}
        return image | own | machine | {"PATH": f"{Path(sys.executable).parent}:{POSTGRES}:{os.environ['PATH']}"}

    def start(self, service, name=None, **variables):
        options = {"variables": self.variables(service) | variables, "folder": self.folder, "cwd": self.folder}
        command = list(map(self._localised, SERVICES[service].get("command", ())))
        if service == "postgres":
            command, options["user"] = self._postgres()
        self.running[name or service] = Started(*command, **options)

    def _postgres(self):
        """What the official image does with its two variables."""
        user, data = "nobody" if os.geteuid() == 0 else None, self.folder / "database"
        data.mkdir(0o700)
        if user:
            shutil.chown(data, user)
        (self.folder / "password").write_text(self.password)
        command = [POSTGRES / "initdb", "-D", data, "-U", "mlflow", "-A", "scram-sha-256", "--pwfile=password", "-N"]
        run = {"user": user, "cwd": self.folder, "check": True, "capture_output": True}
        subprocess.run(command, **run)
        subprocess.run(
            [POSTGRES / "postgres", "--single", "-D", data, "postgres"], input=b"CREATE DATABASE mlflow", **run
        )
        return ["postgres", "-D", data, "-k", data, "-F"], user

    def await_health(self, service):
        check = list(map(self._localised, SERVICES[service]["healthcheck"]["test"][1:]))
        environment = os.environ | self.variables(service)
        self.running[service].wait_for(
            lambda: subprocess.run(check, env=environment, capture_output=True).returncode == 0
        )

    def up(self):
        for service in SERVICES:
            self.start(service)
            self.await_health(service)

    def kill(self, name):
        self.running.pop(name).kill()

    def down(self):
        for name in reversed(list(self.running)):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)
