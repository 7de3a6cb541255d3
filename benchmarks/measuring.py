"""What the benchmarks share: the data, the clocks, and the check of a value against its target."""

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
PLUGIN = f"{scenes.REPOSITORY}/benchmarks/plugins/bytetrack.py:LibraryByteTrack"
# A child inherits its parent's peak memory, so a small process stands between.
PEAK = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
open("peak", "w").write(str(usage.ru_maxrss))
sys.exit(status != 0)"""


def ready_space(name):
    """The space of the first tracker in search/NAME.yaml."""
    return yaml.safe_load((scenes.REPOSITORY / f"search/{name}.yaml").read_text())["trackers"][0]["space"]


MOT17_GRID = ready_space("mot17")
LARGE_GRID = MOT17_GRID | {"sigma_iou": {"low": 0.0125, "high": 0.5, "step": 0.0125}, "t_min": {"low": 1, "high": 25}}


@dataclass(frozen=True)
class Cost:
    """What a process took, in seconds and memory, and what it printed."""

    cpu: float
    """Of the whole machine."""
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
        parent = psutil.Process(pid)
        for member in [parent, *parent.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                total += member.memory_full_info().pss
    return total


def process(*words, watch_memory=False):
    """Run a program to its end. `watch_memory` also samples the memory of all that it starts."""
    with Path("out").open("w") as out, Path("err").open("w") as err:
        peak_bytes = 0
        cpu_before = _machine_seconds()
        started = time.perf_counter()
        running = subprocess.Popen(
            [sys.executable, "-S", "-c", PEAK, *map(str, words)],
            stdout=out,
            stderr=err,
            env=os.environ | {"PYTHONPATH": str(scenes.REPOSITORY)},
        )
        while watch_memory and running.poll() is None:
            peak_bytes = max(peak_bytes, _family_bytes(running.pid))
            time.sleep(0.5)
        assert running.wait() == 0, Path("err").read_text()
    return Cost(
        cpu=_machine_seconds() - cpu_before,
        wall=time.perf_counter() - started,
        gigabytes=int(Path("peak").read_text()) / 1e6,
        all_gigabytes=peak_bytes / 1e9,
        out=Path("out").read_text(),
    )


def command(*words, **options):
    """Run `tracktune` with these words as a process of its own."""
    return process(PROGRAM, *words, **options)


def search(data, space, tracker="iou", *words, cold=True, watch_memory=False, **keys):
    """The whole command with its default options, on an empty store unless it is not to be `cold`."""
    if cold:
        shutil.rmtree("tracktune-store", ignore_errors=True)
    spec = scenes.write_spec(data, space, tracker, **{"log_top": 20, **keys})
    return command("search", spec, "--json", *words, watch_memory=watch_memory)


def cpu_seconds(function, repeats=3):
    """The least of a few runs in this process."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        function()
        seconds.append(time.process_time() - started)
    return min(seconds)


def enlarged(name, length, scale):
    """The start of MOT17-05-FRCNN, with frames that are larger by `scale`, a factor for x and one for y."""
    scale_x, scale_y = scale
    folder = Path(name).absolute()
    (folder / "img1").mkdir(parents=True)
    for path in sorted(MOT17_05_FRAMES.iterdir())[:length]:
        image = cv2.resize(cv2.imread(str(path)), None, fx=scale_x, fy=scale_y)
        cv2.imwrite(f"{folder}/img1/{path.name}", image)
    for kind in ("gt", "det"):
        rows = scenes.read_rows(MOT17_05_FRAMES.parent / kind / f"{kind}.txt")
        rows[:, scenes.BOX] *= (scale_x, scale_y, scale_x, scale_y)
        scenes.write_rows(folder / kind / f"{kind}.txt", rows[rows[:, scenes.FRAME] <= length])
    return folder


def say(text):
    """Print a line under the benchmark's heading."""
    print(f"  {text}", flush=True)


_misses = []


def say_against(what, value, *, least=None, most=None, unit="x"):
    """Print a value beside its target, which is `least` or `most`, and note it if it misses."""
    if most is None:
        is_met = value >= least
        target = f"at least {least:g}"
    else:
        is_met = value <= most
        target = f"at most {most:g}"
    decimals = 0 if value > 100 or value == 0 else 2
    measured = f"{what}: {value:,.{decimals}f}{unit}"
    if is_met:
        say(f"{measured} (target: {target})")
    else:
        say(f"{measured} (target: {target}; MISSED)")
        _misses.append(f"{measured} (target: {target})")


def take_misses():
    """The targets that were missed since the last call."""
    misses = _misses.copy()
    _misses.clear()
    return misses


def warm_up():
    """Compiles what is not compiled yet."""
    demo = tracktune.write_demo("demo").with_name("data")
    searches = [
        (demo, "viou"),
        (demo, "motion"),
        (demo, "tpm"),
        (scenes.write_streets("streets"), "iou"),
        (scenes.write_detrac("detrac", "MVI_1", scenes.crowd(0), regions=[(0, 0, 9, 9)]), "iou"),
        (scenes.write_visdrone("visdrone", "a", scenes.crowd(0, classes=(1, 4))), "iou"),
    ]
    for data, tracker in searches:
        tracktune.run_search(scenes.write_spec(data, {"nms_t": [None, 0.6]}, tracker), workers=0)
