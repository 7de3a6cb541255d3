"""The private Ray of a search on one machine."""

import json
import os
import site
import sys
import sysconfig
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tests.support.gates import CELLS, Diary
from tests.support.processes import PROGRAM, Started, wait_for
from tracktune.core.files import user_cache
from tracktune.execution.ray.local import object_store_bytes

MIB = 2**20
GIB = 2**30
WITNESS = """
import json, os, numpy, psutil, tracktune

class Witness(tracktune.Plugin):
    def update(self, frame):
        if frame.index == 0:
            seen = {"home": os.environ["HOME"], "first_home": psutil.Process().environ()["HOME"], "nice": os.nice(0)}
            with open(os.environ["WITNESS"], "w") as file:
                json.dump(seen, file)
        return numpy.arange(len(frame.boxes))
"""


@pytest.mark.parametrize(
    ("memory", "shared_memory", "size"),
    [
        pytest.param(10 * GIB, 8 * GIB, 1.5 * GIB, id="laptop"),
        pytest.param(900 * GIB, 500 * GIB, 2 * GIB, id="large host"),
        pytest.param(64 * GIB, 0, 2 * GIB, id="Mac"),
        pytest.param(900 * GIB, 500 * MIB, 400 * MIB, id="small /dev/shm"),
        pytest.param(10 * GIB, 64 * MIB, 1.5 * GIB, id="useless /dev/shm"),
        pytest.param(300 * MIB, 8 * GIB, 75 * MIB, id="Ray's minimum"),
    ],
)
def test_the_object_store_fits(memory, shared_memory, size):
    assert object_store_bytes(memory, shared_memory) == size


@pytest.mark.slow
def test_workers_have_the_users_home_packages_and_priority(streets, monkeypatch):
    """As after `pip install --user`: the base interpreter finds every package through HOME."""
    home = Path("home").absolute()
    user_site = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": str(home / ".local")}))
    user_site.mkdir(parents=True)
    (user_site / "all.pth").write_text("\n".join([str(Path(tracktune.__file__).parents[1]), *site.getsitepackages()]))
    Path("witness.py").write_text(WITNESS)
    for name in ("PYTHONPATH", "PYTHONUSERBASE", "RAY_worker_niceness"):
        monkeypatch.delenv(name, raising=False)
    seen = Path("seen.json").absolute()
    variables = {"HOME": str(home), "XDG_CACHE_HOME": str(user_cache().parent), "WITNESS": str(seen)}
    spec = scenes.write_spec(streets, None, "witness.py:Witness")
    command = (sys._base_executable, "-m", "tracktune", "search", spec, "--sequence", "street0", "--workers", 1)
    with Started(*command, variables=variables) as search:
        search.finish()
    assert json.loads(seen.read_text()) == {"home": str(home), "first_home": str(home), "nice": os.nice(0)}
    assert not (home / ".ray").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variable", "cause"),
    [("RAY_gcs_storage", "its gcs_server exited"), ("RAY_memory_usage_threshold", "its raylet exited")],
)
def test_a_start_that_fails_is_explained_without_a_wait_and_leaves_nothing(streets, variable, cause):
    """A bad setting ends one of Ray's processes. Waiting for it would give another message."""
    with Started(PROGRAM, "search", scenes.write_spec(streets), "--workers", 2, variables={variable: "-7"}) as search:
        output = search.finish()
        search.assert_nothing_is_left()
    assert f"Ray cannot start on this machine: {cause}" in output
    assert "81 points, scored" in output
    assert "Traceback" not in output


@pytest.mark.slow
def test_a_killed_search_leaves_no_process_and_no_folder(streets):
    diary = Diary()
    diary.close_gate()
    with Started(PROGRAM, "search", scenes.write_spec(streets, diary.space(cells=[40]), CELLS)) as search:
        search.wait_for(diary.gated_runs)
        (folder,) = {process.environ().get("TRACKTUNE_RAY_FOLDER") for process in search.family()} - {None}
        search.process.kill()
        wait_for(lambda: not search.family(), explain=search.family)
    assert not Path(folder).exists()
