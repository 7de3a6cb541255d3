"""A search that nobody watches succeeds only if MLflow has it: `search --require-mlflow`, and a submitted job."""

import socket

import pytest

from tests.support import scenes
from tracktune import cli as command_line
from tracktune.api.submitted_job import MLFLOW_PATIENCE_SECONDS
from tracktune.cli import job
from tracktune.core import clock
from tracktune.mlflow_log import live

SPACE = {"sigma_iou": [0.3, 0.5]}


@pytest.fixture
def server_down(monkeypatch):
    """A port of our own, on which nothing listens."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port.getsockname()[1]}")
        yield


@pytest.mark.parametrize("uri", ["", "sqlite:///here.db"])
def test_a_tracking_server_must_be_named(refused, streets, monkeypatch, uri):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert "names no tracking server" in refused("search", scenes.write_spec(streets), "--require-mlflow")


def test_a_search_waits_for_its_server_and_then_fails(cli, streets, server_down, monkeypatch):
    """Each attempt to log takes a quarter of the patience, and no other time passes."""
    attempts = []
    log_finished = live.log_finished

    def attempt(*arguments):
        attempts.append(arguments)
        return log_finished(*arguments)

    monkeypatch.setattr(live, "log_finished", attempt)
    monkeypatch.setattr(live, "RETRY_EVERY_SECONDS", 0.001)
    monkeypatch.setattr(clock, "now", lambda: len(attempts) * MLFLOW_PATIENCE_SECONDS / 4)
    ran = cli("search", scenes.write_spec(streets, SPACE), "--workers", 0, "--require-mlflow", status=1)
    assert "MLflow does not have it" in ran.err
    assert len(attempts) >= 4
    assert "MOTA" in cli("report", "test").out


def test_a_job_that_ends_unlogged_fails(cli, streets, server_down, monkeypatch):
    scenes.write_spec(streets, SPACE)
    monkeypatch.setattr(job, "accept_order", lambda: {"workers": 0})
    monkeypatch.setattr(command_line, "app", job.app)
    ran = cli(status=1)
    assert "2 points" in ran.out
    assert "MLflow does not have it" in ran.err
