"""More workers, and more points."""

import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

import tracktune
from benchmarks.measuring import FRCNN, LARGE_GRID, MOT17, PLUGIN, command, cpu_seconds, say, say_against, search
from tests.support import scenes
from tracktune.core.cache import Cache
from tracktune.datasets.dataset import Dataset
from tracktune.execution import sizing
from tracktune.metrics.counts import Depth
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.runner import Runner
from tracktune.trackers.registry import find_tracker

BATCHES = 100
SEQUENCES = 7
"""Of MOT17 FRCNN, and so of the tiny data that stands in for it."""


class Mark(NamedTuple):
    """The clocks when a share of a sweep was done."""

    share: float
    wall: float
    cpu: float


def _sweep(data, grid, workers, **keys):
    """The seconds, and the driver's CPU seconds, of the last nine tenths of a sweep."""
    marks = []

    def mark(progress):
        if progress.share >= 0.1 and (not marks or marks[-1].share < 1):
            marks.append(Mark(share=progress.share, wall=time.perf_counter(), cpu=time.process_time()))

    spec = scenes.write_spec(data, grid, **keys)
    tracktune.run_search(spec, workers=workers, store=f"store{time.time()}", on_progress=mark)
    first = marks[0]
    last = marks[-1]
    share = last.share - first.share
    return (last.wall - first.wall) / share, (last.cpu - first.cpu) / share


def workers():
    """100,000 points with all metrics on one Ray worker and on two, start-up aside."""
    frcnn = {"path": str(MOT17), "detectors": "FRCNN"}
    one, _ = _sweep(MOT17, LARGE_GRID, workers=1, metrics=["hota"], dataset=frcnn)
    two, _ = _sweep(MOT17, LARGE_GRID, workers=2, metrics=["hota"], dataset=frcnn)
    say_against(f"{one:.1f} s and {two:.1f} s", one / two, least=1.8)


def _fed_workers(tracker, name, keep_points, depth):
    """Times a trial on MOT17. Then the driver handles tasks of the size that 1,000 workers get, on tiny sequences."""
    loaded = find_tracker(tracker).load()
    keep = KeepSettings()
    space = {}
    if keep_points > 1:
        keep = KeepSettings(("t_min",), np.arange(1, keep_points + 1)[:, None])
        space = {"t_min": {"low": 1, "high": keep_points}}
    runners = [Runner(sequence, Cache()) for sequence in Dataset(FRCNN).load()]
    seconds = cpu_seconds(lambda: [runner.sweep(loaded, [loaded.Params()], keep, depth) for runner in runners])
    seconds /= SEQUENCES
    trials_by_time = 1000 * sizing.DRIVER_SECONDS_PER_TASK / seconds
    trials_by_memory = sizing.OPEN_VALUES / 2001 / keep_points / depth
    trials = max(1, int(min(trials_by_time, trials_by_memory)))
    space[name] = {"low": 0.1, "high": 0.9, "count": BATCHES * trials}
    with mock.patch.object(sizing.BatchSizer, "size", return_value=trials):
        _, cpu = _sweep("tiny", space, workers=2, tracker=tracker, metrics=[depth.name.lower()])
    cpu /= SEQUENCES * BATCHES
    task = f"{1000 * cpu:.1f} ms for a task of {trials} trials and {trials * seconds:.2f} s"
    what = f"{Path(tracker).name}, {keep_points} keep settings, {depth.name}: {task}"
    say_against(what, trials * seconds / cpu, least=1000, unit="")


def driver():
    """The driver's CPU time for each task, and from that the number of workers that it can feed."""
    scenes.write_streets("tiny", SEQUENCES, length=10, objects=3)
    _fed_workers("iou", "sigma_iou", keep_points=100, depth=Depth.CLEAR)
    _fed_workers("iou", "sigma_iou", keep_points=100, depth=Depth.HOTA)
    _fed_workers("motion", "min_confidence", keep_points=1, depth=Depth.HOTA)
    _fed_workers("bytetrack", "minimum_iou_threshold", keep_points=1, depth=Depth.HOTA)
    _fed_workers(PLUGIN, "minimum_iou_threshold", keep_points=1, depth=Depth.HOTA)


def million():
    """A million points on MOT17 FRCNN: the driver's memory, the report, and a new objective afterwards."""
    grid = LARGE_GRID | {"sigma_h": {"low": 0.505, "high": 1, "step": 0.005}}
    cost = search(MOT17, grid, "iou", "--detector", "FRCNN", "--workers", 2)
    say_against(f"{cost.json['points']:,} points ({cost})", cost.gigabytes, most=2, unit=" GB")
    say_against("report.html", Path(cost.json["report"]).stat().st_size / 1e6, most=10, unit=" MB")
    say(f"report by a new objective: {command('report', 'test', '--objective', '{metric: MOTA, over: mean}')}")
