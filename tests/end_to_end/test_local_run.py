"""A run on the user's machine: what it imports, contacts, shows and leaves behind."""

import os
import pty
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import scenes
from tests.support.gates import CELLS, STEERED, Breakpoint, Diary
from tests.support.needs import require
from tests.support.processes import PROGRAM, Started

LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
DNS_PORT = "53"
TRIALS = 24


def run_noting_imports(*words, status=0):
    """The command's stderr, and the modules that it imported."""
    done = subprocess.run([sys.executable, "-X", "importtime", PROGRAM, *words], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return done.stderr, {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def imported_by(*words):
    _, modules = run_noting_imports(*words)
    return modules


@pytest.fixture
def diary():
    return Diary()


@pytest.fixture
def search_words(streets, diary):
    """A search with one run for each trial, of which half come before the diary's gate."""
    spec = scenes.write_spec(streets, diary.space(cells=list(range(16, 16 + TRIALS))), CELLS)
    return ("search", spec, "--sequence", "street0")


@pytest.fixture
def terminal():
    """A terminal to write to, and a process whose output is what that shows."""
    screen, device = pty.openpty()
    with Started("cat", stdin=screen) as display:
        yield device, display
    os.close(device)
    os.close(screen)


def interrupt(search):
    """Press Ctrl-C, check that the search ends tidily, and return its output."""
    search.press_ctrl_c()
    output = search.finish(1)
    search.assert_nothing_is_left()
    assert "Interrupted" in output
    assert "Traceback" not in output
    return output


def test_help_track_and_eval_import_only_what_they_need(streets):
    services = {"ray", "optuna", "mlflow", "cv2", "pandas"}
    assert imported_by("--help") & {"typer", "numba", "numpy", *services} == {"typer"}
    assert not imported_by("track", scenes.write_config(), streets, "-o", "results") & services
    assert not imported_by("eval", streets, "results") & services


@pytest.mark.parametrize("words", ["submit --address http://127.0.0.1:{port}", "search --ray-address 127.0.0.1:{port}"])
def test_a_dead_address_is_refused_before_ray_can_retry_it(streets, words):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        _, port = not_listening.getsockname()
        errors, modules = run_noting_imports(*words.format(port=port).split(), scenes.write_spec(streets), status=2)
    assert "No Ray cluster answers at" in errors
    assert "Traceback" not in errors
    assert "ray" not in modules


@pytest.mark.slow
def test_a_search_on_ray_touches_only_loopback_and_leaves_no_process(streets):
    require(shutil.which("strace"), "strace")
    strace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg", "-s", 0)
    with Started(*strace, "-o", "trace", PROGRAM, "search", scenes.write_spec(streets), "--workers", 2) as search:
        assert "81 points" in search.finish()
        search.assert_nothing_is_left()
    calls = re.findall(r'(\w+)\(\d+, .*?sin6?_port=htons\((\d+)\).*?"([\da-f.:]+)"', Path("trace").read_text())
    names, ports, addresses = map(set, zip(*calls, strict=True))
    assert names >= {"bind", "connect"}
    assert addresses <= LOOPBACK
    assert DNS_PORT not in ports


@pytest.mark.slow
def test_ctrl_c_while_ray_starts_leaves_no_process(search_words):
    half_started = Breakpoint("import", "'ray'")
    with Started(*STEERED, *half_started.options, *search_words) as search:
        search.wait_for(half_started.is_reached)
        search.wait_for(lambda: len(search.family()) > 2)  # the search, the head, and the first of Ray's own
        interrupt(search)


@pytest.mark.slow
def test_ctrl_c_in_mid_search_leaves_no_process(search_words, diary):
    diary.close_gate()
    with Started(PROGRAM, *search_words) as search:
        search.wait_for(diary.gated_runs)
        interrupt(search)


def test_ctrl_c_while_mlflow_is_imported_prints_the_best_so_far(search_words, diary):
    """A search imports MLflow once it has run for some seconds, to log its progress."""
    half_imported = Breakpoint("import", "'mlflow.tracking")
    with Started(*STEERED, *half_imported.options, *diary.clock_options, *search_words, "--workers", 0) as search:
        search.wait_for(half_imported.is_reached)
        assert len(diary.runs()) < TRIALS
        assert "Best so far:\n  Cells on default: MOTA" in interrupt(search)


def test_a_terminal_shows_rate_time_left_and_best_so_far(search_words, diary, terminal):
    device, display = terminal
    command = (*STEERED, *diary.clock_options, *search_words, "--workers", 0)
    status = rf"of {TRIALS} points, 1.0 a second, 0:00:\d\d left"
    diary.close_gate()
    with Started(*command, stderr=device, variables={"TERM": "xterm", "COLUMNS": "100"}) as search:
        search.wait_for(lambda: re.search(status, display.output))
        search.wait_for(lambda: "Cells on default: MOTA" in display.output)
        diary.open_gate()
        search.finish()
