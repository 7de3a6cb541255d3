"""The files in docker/, as far as that goes without an engine."""

import json
import os
import re
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support.compose import FINAL_STAGE, RAY_JOB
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


def test_one_service_builds_the_image_and_none_pulls_it():
    services = json.loads(compose_config(NEEDED).stdout)["services"].values()
    ours = [service for service in services if service["image"] == "tracktune"]
    (build,) = (service["build"] for service in ours if "build" in service)
    assert Path(build["context"], build["dockerfile"]).samefile(REPOSITORY / "docker/Dockerfile")
    assert [service["pull_policy"] for service in ours] == ["never"] * 3


@pytest.mark.parametrize("missing", NEEDED)
def test_there_is_no_default_secret(missing):
    refusal = compose_config({name: value for name, value in NEEDED.items() if name != missing})
    assert refusal.returncode != 0
    assert missing in refusal.stderr


def test_the_image_does_not_run_as_root():
    assert [line for line in FINAL_STAGE.splitlines() if line.startswith("USER")] == ["USER 1000"]


def test_the_rayjob_scales_its_workers_and_names_the_ray_of_the_image():
    cluster = RAY_JOB["rayClusterSpec"]
    (workers,) = cluster["workerGroupSpecs"]
    assert workers["minReplicas"] <= workers["replicas"] < workers["maxReplicas"]
    assert cluster["enableInTreeAutoscaling"] is True
    assert cluster["rayVersion"] == version("ray")


def test_the_rayjob_refuses_to_run_without_a_tracking_server(refused):
    _, *words = RAY_JOB["entrypoint"].split()
    assert "names no tracking server" in refused(*words)


def test_a_default_mlflow_answers_to_the_address_that_the_docs_give_the_rayjob():
    from mlflow.server.security_utils import get_default_allowed_hosts, is_allowed_host_header

    (host,) = re.findall(r"mlflow-tracking-uri=http://(\S+)", (REPOSITORY / "docs/cluster.md").read_text())
    assert is_allowed_host_header(get_default_allowed_hosts(), host)
    assert not is_allowed_host_header(get_default_allowed_hosts(), "mlflow:5000")
