"""Every command on generated inputs of growing size. Each line has a size, and then four times that size."""

import shutil
from typing import NamedTuple

from benchmarks.measuring import command, enlarged, say, search
from tests.support import scenes

GRID = {"sigma_l": [0, 0.3, 0.5], "sigma_iou": [0.1, 0.2, 0.3, 0.4, 0.5], "sigma_h": [0.5, 0.8], "t_min": [1, 3, 9]}
SPACES = {
    "iou": GRID,
    "motion": {"min_confidence": [0.3, 0.5], "join_cost": [12, 20], "t_min": [1, 3, 9]},
    "tpm": {"embedder": "none", "th_match": [0.3, 0.5], "th_link": [0.3, 0.5], "t_min": [1, 3, 9]},
}
# One object in eight is of another class: a static person in MOT17, a car in VisDrone.
CLASSES = {
    scenes.write_mot: (1, 1, 1, 1, 1, 1, 1, 7),
    scenes.write_visdrone: (1, 1, 1, 1, 1, 1, 1, 4),
    scenes.write_detrac: (1,),
}


class Size(NamedTuple):
    """How much data to generate. `people` is about how many are in a frame."""

    sequences: int
    frames: int
    people: int


def _write(write, size):
    shutil.rmtree("data", ignore_errors=True)
    image_size = (960, 540) if write is scenes.write_detrac else (1920, 1080)
    objects = size.people * size.frames // 120
    for seed in range(size.sequences):
        scene = scenes.crowd(seed, size.frames, objects, size=image_size, classes=CLASSES[write], life=200)
        write("data", f"MVI_{seed}", scene)


def _commands(spaces):
    costs = {"init": command("init", "data", "--force")}
    for tracker, space in spaces.items():
        costs[f"search {tracker}"] = search("data", space, tracker)
        costs[f"export {tracker}"] = command("export", "test", "-o", "best.yaml")
        costs[f"track {tracker}"] = command("track", "best.yaml", "data", "-o", "results")
    costs["eval"] = command("eval", "data", "results")
    costs["report"] = command("report", "test", "--html", "r.html")
    return costs


def _compare(small, large):
    for name in large:
        both = [f"{cost.wall:.1f} s, {cost.gigabytes:.2f} GB" for cost in (small[name], large[name])]
        say(f"{name}: {'; '.join(both)}")


def _grow(*sizes, write=scenes.write_mot, spaces=SPACES):
    costs = []
    for size in sizes:
        _write(write, size)
        costs.append(_commands(spaces))
    _compare(*costs)


def _commands_on_pixels(scale):
    data = enlarged(f"scale{scale[0]}", length=100, scale=scale)
    costs = {}
    for tracker in ("viou", "tpm"):
        costs[f"search {tracker}"] = search(data, {"t_min": [1, 3]}, tracker)
        shutil.rmtree("tracktune-store")
        costs[f"track {tracker}"] = command("track", scenes.write_config(tracker), data, "-o", "results")
    costs["render"] = command("render", data, "results", "-o", "out.mp4")
    return costs


def crowded():
    """62 and 250 people a frame, for 3,000 frames."""
    _grow(Size(sequences=1, frames=3000, people=62), Size(sequences=1, frames=3000, people=250))


def long():
    """12,500 and 50,000 frames of 20 people."""
    _grow(Size(sequences=1, frames=12_500, people=20), Size(sequences=1, frames=50_000, people=20))


def many():
    """25 and 100 sequences of 500 frames and 20 people."""
    _grow(Size(sequences=25, frames=500, people=20), Size(sequences=100, frames=500, people=20))


def formats():
    """VisDrone and then UA-DETRAC: 10 and 40 sequences of 1,000 frames and 20 objects."""
    for write in (scenes.write_visdrone, scenes.write_detrac):
        space = {name: values for name, values in GRID.items() if name != "sigma_l"}
        _grow(
            Size(sequences=10, frames=1000, people=20),
            Size(sequences=40, frames=1000, people=20),
            write=write,
            spaces={"iou": space},
        )


def pixels():
    """100 frames of MOT17-05, enlarged to 1920x1080 and to 3840x2160."""
    _compare(_commands_on_pixels(scale=(3, 2.25)), _commands_on_pixels(scale=(6, 4.5)))
