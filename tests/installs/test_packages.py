"""tracktune as plain pip installs it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import scenes
from tests.support.scenes import REPOSITORY

PYTHON = os.environ.get("TRACKTUNE_TEST_PYTHON", sys.executable)
# Root may write anywhere, unless it gives that right up.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(PYTHON, "-m", "venv", folder)
    run(folder / "bin/pip", "wheel", "--no-deps", "--wheel-dir", folder, REPOSITORY)
    run(folder / "bin/pip", "install", *folder.glob("*.whl"))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def installed(venv):
    """Runs the command with a new, empty cache."""
    variables = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    return lambda *words: run(*UNPRIVILEGED, venv / "bin/tracktune", *words, env=variables)


def test_a_read_only_wheel_runs_the_demo_and_a_search_on_ray(venv, installed, streets):
    run("chmod", "-R", "a-w", venv)
    try:
        assert subprocess.run([*UNPRIVILEGED, "touch", venv / "probe"], capture_output=True).returncode != 0
        assert "V-IOU on blinking" in installed("demo")
        assert json.loads(installed("search", scenes.write_spec(streets), "--workers", 2, "--json"))["points"] == 81
    finally:
        run("chmod", "-R", "u+w", venv)


def test_an_upgrade_never_runs_stale_compiled_code(venv, installed, streets):
    """The edit is in a function that compiled functions of other files call."""
    run(venv / "bin/pip", "install", "--force-reinstall", "--no-deps", f"git+{REPOSITORY.as_uri()}")
    words = ("eval", streets, "--config", scenes.write_config(), "--json")
    assert json.loads(installed(*words))["metrics"]["IDF1"] > 0
    (source,) = venv.glob("lib/*/site-packages/tracktune/core/assignment.py")
    assert "if profit > best_profit:" in source.read_text(), "choose another edit that stops every match"
    source.write_text(source.read_text().replace("if profit > best_profit:", "if profit > 1e300:"))
    assert json.loads(installed(*words))["metrics"]["IDF1"] == 0
