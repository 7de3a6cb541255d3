"""Single commands against their peers."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import tracktune
from benchmarks.measuring import FRCNN, MOT17, command, cpu_seconds, process, say, say_against
from tests.support import naive, scenes
from tests.support.processes import PROGRAM


def _fastest(run):
    return min((run() for _ in range(3)), key=lambda cost: cost.wall)


def evaluate():
    """From files to all metrics on the 21 MOT17 sequences, whole process."""
    for detector in ("DPM", "FRCNN", "SDP"):
        config = scenes.REPOSITORY / f"trackers/mot17-iou-{detector.lower()}.yaml"
        tracktune.track(config, tracktune.Data(MOT17, detectors=(detector,)), "results")
    ours = _fastest(lambda: command("eval", MOT17, "results", "--json"))
    say(f"tracktune: {ours}")
    for peer, target in (("trackeval", 5), ("motrics", 2)):
        theirs = _fastest(lambda: process(sys.executable, "-m", "benchmarks.peers", peer, MOT17, "results"))  # noqa: B023
        assert abs(float(theirs.out) - ours.json["metrics"]["MOTA"]) < 0.1
        say_against(f"{peer} ({theirs})", theirs.wall / ours.wall, least=target)


def track():
    """IOU on the 7 FRCNN sequences in process, from arrays to arrays, against the naive tracker."""
    params = {"sigma_h": 0.9, "sigma_iou": 0.3, "t_min": 3}
    config = {"tracker": "iou", "params": params}
    names = ("frame", "id", "left", "top", "width", "height", "score")
    tables = [scenes.read_rows(path)[:, :7] for path in MOT17.glob("*-FRCNN/det/det.txt")]
    sequences = [dict(zip(names, np.ascontiguousarray(rows.T), strict=True)) for rows in tables]
    peer = cpu_seconds(lambda: [naive.track_iou(rows, **params) for rows in tables])
    ours = cpu_seconds(lambda: [tracktune.track_detections(config, columns) for columns in sequences], repeats=20)
    say_against(f"track_detections {1000 * ours:.1f} ms, naive {1000 * peer:.0f} ms", peer / ours, least=100)
    done = min((tracktune.track(config, FRCNN, "results") for _ in range(9)), key=lambda tracked: tracked.seconds)
    say_against(f"track, files aside: {done.frames_per_second:,.0f} frames a second", peer / done.seconds, least=100)


def start():
    """`--help`, and the first `demo` with nothing compiled."""
    say(f"--help: {_fastest(lambda: command('--help'))}")
    variables = os.environ | {"XDG_CACHE_HOME": str(Path("cache").absolute())}
    times = [time.perf_counter()]
    with subprocess.Popen([PROGRAM, "demo"], env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as demo:
        times += [time.perf_counter() for _ in demo.stdout]
    assert demo.returncode == 0
    say_against(f"demo, silent for at most {np.diff(times).max():.0f} s", times[-1] - times[0], most=60, unit=" s")
