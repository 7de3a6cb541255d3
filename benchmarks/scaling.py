"""More workers, and more points."""

import time
from pathlib import Path
from unittest import mock

import numpy as np

import tracktune
from benchmarks.measuring import FRCNN, LARGE_GRID, MOT17, command, cpu_seconds, say, say_against, search
from tests.support import scenes
from tracktune.core.cache import Cache
from tracktune.datasets.dataset import Dataset
from tracktune.execution import scheduler
from tracktune.metrics.counts import Depth
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.runner import Runner
from tracktune.trackers.registry import find_tracker

BATCHES = 100


def _sweep(data, grid, workers, **keys):
    """The seconds, and the driver's CPU seconds, of the last nine tenths of a sweep."""
    marks = []

    def mark(progress):
        if progress.share >= 0.1 and (not marks or marks[-1][0] < 1):
            marks.append((progress.share, time.perf_counter(), time.process_time()))

    spec = scenes.write_spec(data, grid, **keys)
    tracktune.run_search(spec, workers=workers, store=f"store{time.time()}", on_progress=mark)
    share, wall, cpu = (last - first for first, last in zip(marks[0], marks[-1], strict=True))
    return wall / share, cpu / share


def workers():
    """100,000 points with all metrics on one Ray worker and on two, start-up aside."""
    frcnn = {"path": str(MOT17), "detectors": "FRCNN"}
    (one, _), (two, _) = (_sweep(MOT17, LARGE_GRID, count, metrics=["hota"], dataset=frcnn) for count in (1, 2))
    say_against(f"{one:.1f} s and {two:.1f} s", one / two, 1.8)


def _fed_workers(tracker, name, keep_points, depth):
    """Times a trial on MOT17. Then the driver handles tasks of the size that 1,000 workers get, on tiny sequences."""
    loaded, keep, space = find_tracker(tracker).load(), KeepSettings(), {}
    if keep_points > 1:
        keep = KeepSettings(("t_min",), np.arange(1, keep_points + 1)[:, None])
        space = {"t_min": {"low": 1, "high": keep_points}}
    runners = [Runner(sequence, Cache()) for sequence in Dataset(FRCNN).load()]
    seconds = cpu_seconds(lambda: [each.sweep(loaded, [loaded.Params()], keep, depth) for each in runners]) / 7
    trials = min(1000 * scheduler.DRIVER_SECONDS_PER_TASK / seconds, scheduler.OPEN_VALUES / 2001 / keep_points / depth)
    trials = max(1, int(trials))
    space[name] = {"low": 0.1, "high": 0.9, "count": BATCHES * trials}
    with mock.patch.object(scheduler.Scheduler, "_batch_size", return_value=trials):
        _, cpu = _sweep("tiny", space, 2, tracker=tracker, metrics=[depth.name.lower()])
    cpu /= 7 * BATCHES
    task = f"{1000 * cpu:.1f} ms for a task of {trials} trials and {trials * seconds:.2f} s"
    say_against(f"{tracker}, {keep_points} keep settings, {depth.name}: {task}", trials * seconds / cpu, 1000, unit="")


def driver():
    """The driver's CPU time for each task, and from that the number of workers that it can feed."""
    scenes.write_streets("tiny", 7, length=10, objects=3)
    _fed_workers("iou", "sigma_iou", 100, Depth.CLEAR)
    _fed_workers("iou", "sigma_iou", 100, Depth.HOTA)
    _fed_workers("motion", "sigma_iou", 9, Depth.HOTA)
    _fed_workers("bytetrack", "minimum_iou_threshold", 1, Depth.HOTA)


def million():
    """A million points on MOT17 FRCNN: the driver's memory, the report, and a new objective afterwards."""
    grid = LARGE_GRID | {"sigma_h": {"low": 0.505, "high": 1, "step": 0.005}}
    cost = search(MOT17, grid, "iou", "--detector", "FRCNN", "--workers", 2)
    say_against(f"{cost.json['points']:,} points ({cost})", cost.gigabytes, most=2, unit=" GB")
    say_against("report.html", Path(cost.json["report"]).stat().st_size / 1e6, most=10, unit=" MB")
    say(f"report by a new objective: {command('report', 'test', '--objective', '{metric: MOTA, over: mean}')}")
