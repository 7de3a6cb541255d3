"""The files in docker/, as far as that goes without an engine."""

import json
import os
import shutil
import subprocess

import pytest

from tests.support.compose import FINAL_STAGE
from tests.support.needs import require
from tests.support.scenes import REPOSITORY

NEEDED = {"RAY_AUTH_TOKEN": "token", "POSTGRES_PASSWORD": "password", "TRACKTUNE_DATA": "/data"}


def compose_config(variables):
    require(shutil.which("docker-compose"), "docker-compose")
    file = REPOSITORY / "docker/compose.yaml"
    command = ["docker-compose", "--env-file", os.devnull, "-f", file, "config", "--format", "json"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True)


def test_the_compose_file_is_valid_and_publishes_on_loopback_only():
    services = json.loads(compose_config(NEEDED).stdout)["services"]
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    assert all(service["healthcheck"] and service["volumes"] for service in services.values())
    build = services["worker"]["build"]
    assert (REPOSITORY / build["dockerfile"]).samefile(f"{build['context']}/docker/Dockerfile")


@pytest.mark.parametrize("missing", NEEDED)
def test_there_is_no_default_secret(missing):
    refusal = compose_config({name: value for name, value in NEEDED.items() if name != missing})
    assert refusal.returncode != 0
    assert missing in refusal.stderr


def test_the_image_does_not_run_as_root():
    assert [line for line in FINAL_STAGE.splitlines() if line.startswith("USER")] == ["USER 1000"]
