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
RAY_JOB = yaml.safe_load((REPOSITORY / "docker/rayjob.yaml").read_text())["spec"]
FINAL_STAGE = (REPOSITORY / "docker/Dockerfile").read_text().rpartition("\nFROM ")[2]
POSTGRES = next(iter(sorted(Path("/usr/lib/postgresql").glob("*/bin"))), None)
JOBS_API = "http://127.0.0.1:8265"
HEAD = "127.0.0.1:6379"
MLFLOW = "http://127.0.0.1:5000"


class Compose:
    """The services, on loopback, with their volumes in one temporary folder."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(dir="/tmp"))  # short, for Ray's sockets
        self.folder.chmod(0o755)
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}")
        self.token = secrets.token_hex(32)
        self.password = secrets.token_hex(8)
        self.running = {}

    def interpolated(self, text):
        """With Compose's variables filled in."""
        given = {"RAY_AUTH_TOKEN": self.token, "POSTGRES_PASSWORD": self.password}
        return re.sub(r"\$\{(\w+)(?::[-?]([^}]*))?\}", lambda match: given.get(match[1], match[2]), text)

    def _localised(self, text):
        """Service names become loopback, and volumes become folders."""
        text = re.sub(r"(@|//|address=)(postgres|mlflow|head):", r"\g<1>127.0.0.1:", self.interpolated(text))
        return re.sub(r"(^|=)/(store|artifacts)$", rf"\1{self.folder}/\2", text)

    def command(self, service, words):
        """What to run on this machine, for a command of a service."""
        return list(map(self._localised, words))

    def variables(self, service):
        image = dict(re.findall(r"^ENV (\w+)=(.*)$", FINAL_STAGE, re.MULTILINE))
        own = {name: self._localised(value) for name, value in SERVICES[service]["environment"].items()}
        cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        machine = {"HOME": str(self.folder), "RAY_TMPDIR": str(self.folder), "XDG_CACHE_HOME": cache}
        return image | own | machine | {"PATH": f"{Path(sys.executable).parent}:{POSTGRES}:{os.environ['PATH']}"}

    def start(self, service):
        command = self.command(service, SERVICES[service].get("command", ()))
        user = None
        if service == "postgres":
            user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
            database = self._create_database(user)
            command = ["postgres", "-D", database, "-k", database, "-F"]
        if service == "head":
            # A killed head leaves its address here. Ray then refuses to start if any process of the machine uses that
            # address, even in another network namespace. A container would see no such process.
            (self.folder / "ray/ray_current_cluster").unlink(missing_ok=True)
        self.running[service] = Started(
            *command, variables=self.variables(service), folder=self.folder, cwd=self.folder, user=user
        )

    def _create_database(self, user):
        """What the official image does with its two variables."""
        database = self.folder / "database"
        database.mkdir(0o700)
        if user:
            shutil.chown(database, user)
        (self.folder / "password").write_text(self.password)
        options = {"user": user, "cwd": self.folder, "check": True, "capture_output": True}
        login = ["-U", "mlflow", "-A", "scram-sha-256", "--pwfile=password"]
        subprocess.run([POSTGRES / "initdb", "-D", database, *login, "-N"], **options)
        single_user = [POSTGRES / "postgres", "--single", "-D", database, "postgres"]
        subprocess.run(single_user, input=b"CREATE DATABASE mlflow", **options)
        return database

    def await_health(self, service):
        check = self.command(service, SERVICES[service]["healthcheck"]["test"][1:])
        environment = os.environ | self.variables(service)

        def is_healthy():
            return subprocess.run(check, env=environment, capture_output=True).returncode == 0

        self.running[service].wait_for(is_healthy, pause=0.5)

    def up(self):
        for service in SERVICES:
            self.start(service)
            self.await_health(service)

    def kill(self, service):
        self.running.pop(service).kill()

    def down(self):
        for service in reversed(list(self.running)):
            self.kill(service)
        shutil.rmtree(self.folder, ignore_errors=True)
