import json
import logging
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import scenes
from tests.support.awkward import awkward_search, awkward_store  # noqa: F401  (fixtures)
from tests.support.needs import require
from tests.support.own_code import library, unlogged  # noqa: F401  (fixtures)
from tests.support.processes import BACKSTOP_SECONDS
from tracktune import cli as command_line
from tracktune.mlflow_log.settings import QUIET_MLFLOW

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")
DATA = Path(os.environ["TRACKTUNE_TEST_DATA"]).resolve() if os.environ.get("TRACKTUNE_TEST_DATA") else None
for variable in ("MLFLOW_TRACKING_URI", "TRACKTUNE_STORE", "RAY_ADDRESS", "RAY_API_SERVER_ADDRESS", "RAY_AUTH_TOKEN"):
    os.environ.pop(variable, None)
os.environ.update(QUIET_MLFLOW)  # for the tests that import MLflow themselves
# Ray and MLflow have time limits of their own, which a busy machine must not reach.
os.environ["MLFLOW_HTTP_REQUEST_TIMEOUT"] = str(BACKSTOP_SECONDS)
os.environ["RAY_agent_register_timeout_ms"] = str(1000 * BACKSTOP_SECONDS)  # noqa: SIM112
os.environ["RAY_worker_register_timeout_seconds"] = str(BACKSTOP_SECONDS)  # noqa: SIM112
# The workers of a cluster give way to every other process, and would starve on a busy machine.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112


def pytest_itemcollected(item):
    if "real_data" in item.fixturenames:
        item.add_marker("real_data")


@pytest.fixture(scope="session")
def real_data():
    """The folder of the benchmarks' data. Tests that use it get the mark `real_data`."""
    require(DATA and DATA.is_dir(), "the benchmarks' data: set TRACKTUNE_TEST_DATA to its folder")
    return DATA


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, and so has a store of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))


@pytest.fixture(scope="session")
def streets(tmp_path_factory):
    """Four small generated sequences in the MOT17 layout. Tests must not change them."""
    return scenes.write_streets(tmp_path_factory.mktemp("streets"))


@pytest.fixture(scope="session")
def filmed(tmp_path_factory):
    """One generated street with frames, and the demo's two detectors."""
    import tracktune

    data = tracktune.write_demo(tmp_path_factory.mktemp("filmed")).with_name("data")
    for path in data.rglob("street-[23].txt"):
        path.unlink()
    return data


@dataclass
class Ran:
    """The exit status and the two streams of a command."""

    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd, monkeypatch):
    """Runs the command line in this process, and checks its exit status."""

    def run(*words, status=0):
        logger = logging.getLogger("tracktune")
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
        monkeypatch.setattr(sys, "argv", ["tracktune", *map(str, words)])
        capfd.readouterr()
        try:
            with pytest.raises(SystemExit) as ending:
                command_line.main()
        finally:
            logger.handlers = []
            logger.propagate = True
            for number, handler in handlers.items():
                signal.signal(number, handler)
        ran = Ran(ending.value.code or 0, *capfd.readouterr())
        assert ran.status == status, ran.err
        return ran

    return run


@pytest.fixture
def refused(cli):
    """The one message of a command that must exit with 2."""

    def run(*words):
        ran = cli(*words, status=2)
        (message,) = (line for line in ran.err.splitlines() if line.startswith("Error: "))
        assert not ran.out
        return message

    return run
