"""What the scheduler does when jobs die or Ray does not start, with a pool that stands in for Ray."""

import contextlib
from collections import Counter

import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_table
from tests.support.gates import CELLS
from tracktune.execution import scheduler
from tracktune.execution.deaths import MOST_DEATHS, Death, Reason
from tracktune.execution.pool import ThisProcess
from tracktune.execution.ray.local import LocalRayError

CELL_SIZES = [20, 25, 30, 35, 40]
SPACES = {CELLS: {"cell": CELL_SIZES}, "iou": {"sigma_iou": [0.1, 0.2, 0.3, 0.4, 0.5]}}
OFTEN = 3 * MOST_DEATHS
KILLED = Death(Reason.PROCESS_ENDED, node="steady")
NO_MEMORY = Death(Reason.OUT_OF_MEMORY, "9.9 of 10 GB are used", node="steady")
NO_DISK = Death(Reason.RAY_FAILED, "the disk is over capacity", node="steady")


class DyingPool:
    """Runs jobs in this process, but for those to which `fate` gives a death."""

    workers = 1
    capacity = 1

    def __init__(self, cache, fate, lost_nodes):
        self._pool = ThisProcess(cache)
        self._fate = fate
        self._lost_nodes = lost_nodes
        self.submit = self._pool.submit

    def finished(self):
        return [(job, self._fate(job) or outcome) for job, outcome in self._pool.finished()]

    def lost_nodes(self):
        return self._lost_nodes


@pytest.fixture
def search(cli, streets, monkeypatch):
    """Searches five trials on a `DyingPool`."""

    def run(tracker, fate, lost_nodes=frozenset(), status=0):
        def pool(cache, *_):
            return contextlib.nullcontext(DyingPool(cache, fate, lost_nodes))

        monkeypatch.setattr(scheduler, "ray_pool", pool)
        monkeypatch.setattr(scheduler.BatchSizer, "size", lambda *_: 100)
        spec = scenes.write_spec(streets, SPACES[tracker], tracker)
        return cli("search", spec, "--sequence", "street0", "--workers", 1, "--json", status=status)

    return run


def each_job_dies(deaths):
    """A fate under which every job has these deaths, and then succeeds."""
    runs = Counter()

    def fate(job):
        runs[job] += 1
        return deaths[runs[job] - 1] if runs[job] <= len(deaths) else None

    return fate


def cells_of(job):
    return [job.batch.trials[trial].cell for trial in job.trials]


def assert_nothing_failed(ran):
    assert (ran.json["points"], ran.json["failed"]) == (5, 0)


@pytest.mark.parametrize("tracker", SPACES, ids=["plug-in", "built-in"])
def test_a_lost_node_never_counts(search, tracker):
    ran = search(tracker, each_job_dies([KILLED] + [Death(Reason.NODE_LOST)] * OFTEN))
    assert_nothing_failed(ran)
    assert ran.err.count("its node was lost") == 1


@pytest.mark.parametrize("tracker", SPACES, ids=["plug-in", "built-in"])
def test_a_worker_killed_by_a_node_that_is_shutting_down_never_counts(search, tracker):
    """Ray learns of each node's end only after the death of its worker."""
    lost_nodes = set()
    deaths = each_job_dies([KILLED] * OFTEN)

    def fate(job):
        lost_nodes.update(death.node for death in job.deaths)
        return deaths(job) and Death(Reason.PROCESS_ENDED, node=f"node {len(lost_nodes)}")

    assert_nothing_failed(search(tracker, fate, lost_nodes))


def test_a_trial_does_not_inherit_the_deaths_of_its_task(search):
    sizes = set()
    deaths = each_job_dies([KILLED] * (MOST_DEATHS - 1))

    def fate(job):
        sizes.add(len(job.trials))
        return deaths(job)

    assert_nothing_failed(search(CELLS, fate))
    assert max(sizes) > 1


def test_only_a_trial_that_died_alone_is_supervised(search):
    supervised = []

    def fate(job):
        if job.is_supervised:
            supervised.append(cells_of(job))
            return None
        return KILLED if 30 in cells_of(job) else None

    assert_nothing_failed(search(CELLS, fate))
    assert supervised == [[30]]


def test_a_trial_that_always_runs_out_of_memory_fails_alone_with_rays_cause(search):
    summary = search(CELLS, lambda job: NO_MEMORY if 30 in cells_of(job) else None).json
    (failure,) = summary["failures"]
    assert summary["points"] == 4
    assert failure["params"] == {"cell": 30}
    assert "ran out of memory (9.9 of 10 GB are used)" in failure["cause"]


@pytest.mark.parametrize(("tracker", "death"), [(CELLS, NO_DISK), ("iou", NO_DISK), ("iou", NO_MEMORY)])
def test_a_lasting_cause_that_is_no_plug_ins_fault_ends_the_search(search, tracker, death):
    ran = search(tracker, lambda job: death, status=1)
    (message,) = (line for line in ran.err.splitlines() if line.startswith("Error: "))
    assert death.detail in message
    assert "The same command resumes" in message


@pytest.fixture
def failed_starts(monkeypatch):
    """Ray cannot start. The list has an entry for each try."""
    tries = []

    def pool(*arguments):
        tries.append(arguments)
        raise LocalRayError("no room")

    monkeypatch.setattr(scheduler, "ray_pool", pool)
    return tries


def test_without_ray_a_built_in_tracker_goes_on_in_this_process(cli, streets, failed_starts):
    spec = scenes.write_spec(streets)
    ran = cli("search", spec, "--workers", 2, "--json")
    assert ran.err.count("Ray cannot start on this machine: no room. The search goes on in this process") == 1
    assert len(failed_starts) == 1
    assert_same_table(ran.json["table"], tracktune.run_search(spec, workers=0, store="other").table)


def test_without_ray_a_plug_in_runs_only_if_the_user_says_so(cli, streets, failed_starts):
    spec = scenes.write_spec(streets, SPACES[CELLS], CELLS)
    ran = cli("search", spec, status=1)
    assert "Error: Ray cannot start on this machine: no room." in ran.err
    assert "`--workers 0` runs it in this process, without that isolation" in ran.err
