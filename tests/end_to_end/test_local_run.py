"""A run on the user's machine: what it imports, contacts, shows and leaves behind."""

import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import scenes
from tests.support.processes import PROGRAM, Started
from tests.support.scenes import REPOSITORY

PLUGIN = f"{REPOSITORY}/tests/support/plugins.py:Cells"


def imported_by(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", PROGRAM, *words], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_help_track_and_eval_import_only_what_they_need(streets):
    services = {"ray", "optuna", "mlflow", "cv2", "pandas"}
    assert imported_by("--help") & {"typer", "numba", "numpy", *services} == {"typer"}
    assert not imported_by("track", scenes.write_config(), streets, "-o", "results") & services
    assert not imported_by("eval", streets, "results") & services


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_search_on_ray_touches_only_loopback_and_leaves_no_process(streets):
    trace = (
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=connect,bind,sendto,sendmsg,sendmmsg",
        "-s",
        0,
        "-o",
        "trace",
    )
    with Started(*trace, PROGRAM, "search", scenes.write_spec(streets), "--workers", 2) as search:
        assert "81 points" in search.finish()
        assert not search.family()
    calls = re.findall(r'(\w+)\(\d+, .*?sin6?_port=htons\((\d+)\).*?"([\da-f.:]+)"', Path("trace").read_text())
    assert {call for call, _, _ in calls} >= {"bind", "connect"}
    assert {
        each for each in calls if each[2] not in ("127.0.0.1", "::1", "::ffff:127.0.0.1") or each[1] == "53"
    } == set()


@pytest.mark.parametrize("moment", ["while Ray starts", "in mid-search"])
def test_ctrl_c_leaves_no_process(streets, moment):
    diary = Path("diary").absolute()
    spec = scenes.write_spec(streets, {"cell": list(range(10, 500)), "diary": str(diary)}, PLUGIN)
    with Started(PROGRAM, "search", spec) as search:
        search.wait_for(diary.exists if moment == "in mid-search" else lambda: len(search.family()) > 2)
        os.killpg(search.process.pid, signal.SIGINT)
        output = search.finish(1)
        assert not search.family()
    assert "Interrupted" in output
    assert "Traceback" not in output


def test_a_terminal_shows_rate_time_left_and_best_so_far(streets):
    spec = scenes.write_spec(streets, {"cell": list(range(10, 18)), "diary": str(Path("diary").absolute())}, PLUGIN)
    ours, theirs = pty.openpty()
    options = {"stdout": subprocess.DEVNULL, "stderr": theirs, "env": os.environ | {"TERM": "xterm", "COLUMNS": "100"}}
    with subprocess.Popen([PROGRAM, "search", spec, "--workers", "0"], **options):
        os.close(theirs)
        shown = subprocess.run(["cat"], stdin=ours, capture_output=True).stdout.decode()
    assert re.search(r"of 8 points, [\d.]+ a second, 0:00:\d\d left", shown)
    assert "Cells on default: MOTA" in shown
