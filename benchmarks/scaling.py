"""More workers, and more points."""

import time
from pathlib import Path

import tracktune
from benchmarks.measuring import LARGE_GRID, MOT17, command, say, say_against, search
from tests.support import scenes


def _sweep(grid, workers, **keys):
    """The seconds, and the driver's CPU seconds, of the last nine tenths of a sweep."""
    marks = []

    def mark(progress):
        if progress.share >= 0.1 and (not marks or marks[-1][0] < 1):
            marks.append((progress.share, time.perf_counter(), time.process_time()))

    spec = scenes.write_spec(MOT17, grid, **keys)
    tracktune.run_search(spec, workers=workers, store=f"store{time.time()}", on_progress=mark)
    share, wall, cpu = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
    return wall / share, cpu / share


def workers():
    """The 300,000-point grid with all metrics on one Ray worker and on two, start-up aside."""
    (one, _), (two, _) = (_sweep(LARGE_GRID, count, metrics=["hota"]) for count in (1, 2))
    say_against(f"{one:.1f} s and {two:.1f} s", one / two, 1.8)


def driver():
    """The driver's CPU time for each task, and from that the number of workers that it can feed."""
    from tracktune.search import scheduler
    from tracktune.search.cluster.pool import RayPool

    outcomes, outcome = [], RayPool._outcome
    RayPool._outcome = lambda *arguments: outcomes.append(outcome(*arguments)) or outcomes[-1]
    motion = {
        "max_gap": [20, 40, 60],
        "spread": [0.1, 0.2, 0.3],
        "window": [5, 10, 20],
        "sigma_iou": [0.2, 0.3, 0.4, 0.5],
    }
    cases = {
        "iou, 250 keep settings, CLEAR": (LARGE_GRID, {}),
        "motion, all metrics": (motion | {"t_min": [3, 8, 20]}, {"tracker": "motion", "metrics": ["hota"]}),
        "a plug-in": ({"patience": [*range(1, 9)]}, {"tracker": f"{scenes.REPOSITORY}/trackers/centroid.py:Centroid"}),
    }
    for title, (grid, keys) in cases.items():
        outcomes.clear()
        _, cpu = _sweep(grid, 2, **keys)
        work = sum(each.seconds for each in outcomes)
        say(f"{title}: {1000 * cpu / len(outcomes):.1f} ms for a task of {work / len(outcomes):.2f} s")
        say_against("  workers fed with tasks of this length", work / cpu, 1000, unit="")
    RayPool._outcome = outcome
    say(f"with 1,000 workers, tasks are made {1000 * scheduler.DRIVER_SECONDS_PER_TASK:g} s long")


def million():
    """A million points on MOT17 FRCNN: the driver's memory, the report, and a new objective afterwards."""
    grid = LARGE_GRID | {"sigma_h": {"low": 0.505, "high": 1, "step": 0.005}}
    cost = search(MOT17, grid, "iou", "--detector", "FRCNN", "--workers", 2)
    say_against(f"{cost.json['points']:,} points ({cost})", cost.gigabytes, most=2, unit=" GB")
    say_against("report.html", Path(cost.json["report"]).stat().st_size / 1e6, most=10, unit=" MB")
    say(f"report by a new objective: {command('report', 'test', '--objective', '{metric: MOTA, over: mean}')}")
