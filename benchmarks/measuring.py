"""Clocks, and the data."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import cv2
import psutil
import yaml

import tracktune
from tests.support import scenes
from tests.support.processes import PROGRAM

DATA = Path(os.environ.get("TRACKTUNE_TEST_DATA", "datasets")).resolve()
MOT17 = DATA / "mot17/train"
MOT17_05_FRAMES = MOT17 / "MOT17-05-FRCNN/img1"
FRCNN = tracktune.Data(MOT17, detectors=("FRCNN",))
# A child inherits its parent's peak memory, so a small process stands between.
PEAK = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
open("peak", "w").write(str(usage.ru_maxrss))
sys.exit(status != 0)"""


def ready_space(name):
    return yaml.safe_load((scenes.REPOSITORY / f"search/{name}.yaml").read_text())["trackers"][0]["space"]


MOT17_GRID = ready_space("mot17")
LARGE_GRID = MOT17_GRID | {"sigma_iou": {"low": 0.0125, "high": 0.5, "step": 0.0125}, "t_min": {"low": 1, "high": 25}}


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    gigabytes: float
    """The peak of the largest process."""
    all_gigabytes: float
    """The peak of all processes together, where that was asked for."""
    out: str

    @property
    def json(self):
        return json.loads(self.out)

    def __str__(self):
        return f"{self.cpu:.2f} CPU s, {self.wall:.2f} s, {self.gigabytes:.2f} GB"


def _machine_seconds():
    """A parent is not told the time of Ray's workers, which it does not wait for."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system + times.irq + times.softirq


def _family_bytes(pid):
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                total += each.memory_full_info().pss
    return total


def process(*words, watch_memory=False):
    with Path("out").open("w") as out, Path("err").open("w") as err:
        cpu, wall, peak = _machine_seconds(), time.perf_counter(), 0
        running = subprocess.Popen(
            [sys.executable, "-S", "-c", PEAK, *map(str, words)],
            stdout=out,
            stderr=err,
            env=os.environ | {"PYTHONPATH": str(scenes.REPOSITORY)},
        )
        while watch_memory and running.poll() is None:
            peak = max(peak, _family_bytes(running.pid))
            time.sleep(0.5)
        assert running.wait() == 0, Path("err").read_text()
    cpu, wall = _machine_seconds() - cpu, time.perf_counter() - wall
    return Cost(cpu, wall, int(Path("peak").read_text()) / 1e6, peak / 1e9, Path("out").read_text())


def command(*words, **options):
    return process(PROGRAM, *words, **options)


def search(data, space, tracker="iou", *words, cold=True, watch_memory=False, **keys):
    """The whole command with its default options, on an empty store unless it is not to be `cold`."""
    if cold:
        shutil.rmtree("tracktune-store", ignore_errors=True)
    spec = scenes.write_spec(data, space, tracker, **{"log_top": 20, **keys})
    return command("search", spec, "--json", *words, watch_memory=watch_memory)


def cpu_seconds(function, repeats=3):
    """The least of a few runs in this process."""
    found = []
    for _ in range(repeats):
        started = time.process_time()
        function()
        found.append(time.process_time() - started)
    return min(found)


def enlarged(name, length, scale):
    """The start of MOT17-05-FRCNN, with larger frames."""
    folder = Path(name).absolute()
    (folder / "img1").mkdir(parents=True)
    for path in sorted(MOT17_05_FRAMES.iterdir())[:length]:
        cv2.imwrite(f"{folder}/img1/{path.name}", cv2.resize(cv2.imread(str(path)), None, fx=scale[0], fy=scale[1]))
    for kind in ("gt", "det"):
        rows = scenes.read_rows(MOT17_05_FRAMES.parent / kind / f"{kind}.txt")
        rows[:, scenes.BOX] *= scale * 2
        scenes.write_rows(folder / kind / f"{kind}.txt", rows[rows[:, 0] <= length])
    return folder


def say(text):
    print(f"  {text}", flush=True)


def say_against(what, value, least=None, most=None, unit="x"):
    met = value >= least if most is None else value <= most
    target = f"at least {least:g}" if most is None else f"at most {most:g}"
    say(f"{what}: {value:,.{0 if value > 50 or not value else 2}f}{unit} (target: {target}{'' if met else '; MISSED'})")


def warm_up():
    """Compiles what is not compiled yet."""
    data = tracktune.write_demo("demo").with_name("data")
    sets = [(data, name) for name in ("viou", "motion", "tpm")] + [(scenes.write_streets("streets"), "iou")]
    sets += [(scenes.write_detrac("detrac", "MVI_1", scenes.crowd(0), [(0, 0, 9, 9)]), "iou")]
    sets += [(scenes.write_visdrone("visdrone", "a", scenes.crowd(0, classes=(1, 4))), "iou")]
    for path, tracker in sets:
        tracktune.run_search(scenes.write_spec(path, {"nms_t": [None, 0.6]}, tracker), workers=0)
