"""Ray is started only where it would finish the work that is left sooner."""

import contextlib
from dataclasses import replace

import pytest

import tracktune
from tests.support import scenes
from tracktune.execution import scheduler
from tracktune.execution.pool import ThisProcess
from tracktune.execution.worker import Worker

SPACE = {"th_link": [0.1, 0.2, 0.3, 0.4, 0.5]}
SLOW = 60.0
QUICK = 0.001


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return tracktune.write_demo(tmp_path_factory.mktemp("demo")).with_name("data")


@pytest.fixture
def moves_to_ray(demo, unlogged, monkeypatch):
    """Whether a search moves, if its tasks on a sequence say that they took so long. `tpm` reads frames."""

    def search(videos, first_seconds, later_seconds, tracker="tpm", space=SPACE, **keys):
        run = Worker.run
        started = set()
        pools = []

        def timed_run(worker, task, load_sequence):
            seconds = later_seconds if task.sequence_key in started else first_seconds
            started.add(task.sequence_key)
            return replace(run(worker, task, load_sequence), seconds=seconds)

        def pool(cache, *_):
            pools.append(ThisProcess(cache))
            return contextlib.nullcontext(pools[-1])

        monkeypatch.setattr(scheduler, "TRIAL_SECONDS_BEFORE_DECIDING", 0.01)
        monkeypatch.setattr(scheduler, "RAY_START_SECONDS", 0.5)
        monkeypatch.setattr(Worker, "run", timed_run)
        monkeypatch.setattr(scheduler, "ray_pool", pool)
        monkeypatch.setattr(scheduler, "usable_cores", lambda: 2)
        names = ("street-1", "street-2")[:videos]
        tracktune.run_search(scenes.write_spec(demo, space, tracker, **keys), detectors=("jumpy",), sequences=names)
        return bool(pools)

    return search


def test_one_slow_reading_of_the_only_video_does_not_start_ray(moves_to_ray):
    assert not moves_to_ray(videos=1, first_seconds=SLOW, later_seconds=QUICK)


def test_videos_that_are_still_to_be_read_start_ray(moves_to_ray):
    assert moves_to_ray(videos=2, first_seconds=SLOW, later_seconds=QUICK)


def test_trials_that_stay_slow_start_ray(moves_to_ray):
    assert moves_to_ray(videos=1, first_seconds=SLOW, later_seconds=SLOW)


@pytest.mark.parametrize(
    ("videos", "seconds", "moves"),
    [(2, 0.05, True), (2, 0.004, False), (1, 0.05, False)],
    ids=["work for two cores", "tasks shorter than Ray's overhead", "one task at a time"],
)
def test_a_sampler_moves_only_if_its_rounds_gain(moves_to_ray, videos, seconds, moves):
    space = {"sigma_iou": {"low": 0.1, "high": 0.9}}
    sampler = {"name": "random", "trials": 160, "batch": 1}
    assert moves_to_ray(videos, seconds, seconds, "iou", space, sampler=sampler) == moves
