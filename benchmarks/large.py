"""Every command on generated inputs of growing size. Each line has a size, and then four times that size."""

import shutil

from benchmarks.measuring import command, enlarged, say, search
from tests.support import scenes

GRID = {"sigma_l": [0, 0.3, 0.5], "sigma_iou": [0.1, 0.2, 0.3, 0.4, 0.5], "sigma_h": [0.5, 0.8], "t_min": [1, 3, 9]}
SPACES = {
    "iou": GRID,
    "motion": GRID,
    "tpm": {"embedder": "none", "th_match": [0.3, 0.5], "th_link": [0.3, 0.5], "t_min": [1, 3, 9]},
}


def _write(write, sequences, length, people):
    shutil.rmtree("data", ignore_errors=True)
    for number in range(sequences):
        classes = (
            (1,) if write is scenes.write_detrac else (1, 1, 1, 1, 1, 1, 1, 4 if write is scenes.write_visdrone else 7)
        )
        size = (960, 540) if write is scenes.write_detrac else (1920, 1080)
        write("data", f"MVI_{number}", scenes.crowd(number, length, people * length // 120, size, classes, life=200))


def _commands(spaces):
    costs = {"init": command("init", "data", "--force")}
    for tracker, space in spaces.items():
        costs[f"search {tracker}"] = search("data", space, tracker)
        costs[f"export {tracker}"] = command("export", "test", "-o", "best.yaml")
        costs[f"track {tracker}"] = command("track", "best.yaml", "data", "-o", "results")
    return costs | {"eval": command("eval", "data", "results"), "report": command("report", "test", "--html", "r.html")}


def _compare(small, large):
    for name, cost in large.items():
        say(f"{name}: " + "; ".join(f"{each.wall:.1f} s, {each.gigabytes:.2f} GB" for each in (small[name], cost)))


def _grow(*sizes, write=scenes.write_mot, spaces=SPACES):
    costs = []
    for size in sizes:
        _write(write, *size)
        costs.append(_commands(spaces))
    _compare(*costs)


def crowded():
    """62 and 250 people a frame, for 3,000 frames."""
    _grow((1, 3000, 62), (1, 3000, 250))


def long():
    """12,500 and 50,000 frames of 20 people."""
    _grow((1, 12_500, 20), (1, 50_000, 20))


def many():
    """25 and 100 sequences of 500 frames and 20 people."""
    _grow((25, 500, 20), (100, 500, 20))


def formats():
    """VisDrone and then UA-DETRAC: 10 and 40 sequences of 1,000 frames and 20 objects."""
    for write in (scenes.write_visdrone, scenes.write_detrac):
        space = {name: each for name, each in GRID.items() if name != "sigma_l"}
        _grow((10, 1000, 20), (40, 1000, 20), write=write, spaces={"iou": space})


def pixels():
    """100 frames of MOT17-05, enlarged to 1920x1080 and to 3840x2160."""
    costs = []
    for scale in ((3, 2.25), (6, 4.5)):
        data, found = enlarged(f"scale{scale[0]}", 100, scale), {}
        for tracker in ("viou", "tpm"):
            found[f"search {tracker}"] = search(data, {"t_min": [1, 3]}, tracker)
            shutil.rmtree("tracktune-store")
            found[f"track {tracker}"] = command("track", scenes.write_config(tracker), data, "-o", "results")
        costs.append(found | {"render": command("render", data, "results", "-o", "out.mp4")})
    _compare(*costs)
