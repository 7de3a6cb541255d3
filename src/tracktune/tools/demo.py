"""A generated street, with truth and two simulated detectors, and a spec to search it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tracktune.core.arrays import FloatArray, Image
from tracktune.core.files import replacing, write_text
from tracktune.datasets.table import write_table

WIDTH, HEIGHT, FRAMES, WALKERS, STREETS = 400, 224, 90, 9, 3
HORIZON, POLE_WIDTH = 90, 16
SPEC = """\
# Everything in this folder is generated. It shows how tracktune works, not how trackers do on real footage.
name: demo
dataset: {path: data}
trackers:
  - tracker: iou
    label: IOU
    space:
      sigma_l: {low: 0.0, high: 0.6, step: 0.1}
      sigma_h: {low: 0.3, high: 0.9, step: 0.1}
      sigma_iou: [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
      t_min: [1, 2, 3, 5, 8, 12]
  - tracker: viou
    label: V-IOU
    space:
      sigma_l: [0.0, 0.2, 0.4]
      sigma_h: {low: 0.3, high: 0.9, step: 0.1}
      sigma_iou: [0.1, 0.3, 0.5]
      t_min: [1, 2, 3, 5, 8, 12]
      ttl: [2, 4, 8]
objectives: [MOTA]
"""


@dataclass(frozen=True)
class Faults:
    jitter: float
    """Of a box's sides, as a share of its size."""
    dropouts: float
    """The chance, in each frame, of losing an object for a few frames."""
    ghosts: float
    """False detections that appear in each frame."""


DETECTORS = {"blinking": Faults(0.02, 0.07, 0.05), "jumpy": Faults(0.07, 0.015, 0.6)}


@dataclass(frozen=True)
class Walker:
    boxes: FloatArray
    """(frames, 4)"""
    look: Image

    @property
    def frames_in_view(self) -> list[int]:
        return list(np.flatnonzero((self.boxes[:, 0] >= 0) & (self.boxes[:, 0] + self.boxes[:, 2] < WIDTH)))


def write_demo(folder: Path | str, seed: int = 0) -> Path:
    """Returns the path of the spec."""
    data = Path(folder) / "data"
    for number in range(STREETS):
        name, random = f"street-{number + 1}", np.random.default_rng([seed, number])
        walkers = sorted((_walker(random) for _ in range(WALKERS)), key=lambda walker: walker.boxes[0, 3])
        pole = int(random.integers(WIDTH // 4, 3 * WIDTH // 4))
        street = _street(random)
        for frame in range(FRAMES):
            with replacing(data / "frames" / name / f"{frame + 1:06d}.jpg") as path:
                cv2.imwrite(str(path), _picture(street, walkers, pole, frame))
        truth = [
            [frame + 1, at + 1, *each.boxes[frame], 1]
            for at, each in enumerate(walkers)
            for frame in each.frames_in_view
        ]
        write_table(data / "gt" / f"{name}.txt", list(np.array(sorted(truth)).T))
        for detector, faults in DETECTORS.items():
            rows = np.array(sorted([*_detections(random, walkers, pole, faults), *_ghosts(random, faults)]))
            write_table(data / "det" / detector / f"{name}.txt", list(rows.round(2).T))
    write_text(Path(folder) / "demo.yaml", SPEC)
    return Path(folder) / "demo.yaml"


def _walker(random: np.random.Generator) -> Walker:
    feet = int(random.integers(HORIZON + 35, HEIGHT - 4))
    width, height = feet // 7, feet // 3
    speed = random.choice([-1, 1]) * random.uniform(0.7, 1.3) * feet / 90
    left = np.rint(random.uniform(0, WIDTH - width) + speed * (np.arange(FRAMES) - FRAMES / 2))
    clothes = np.repeat([(130, 160, 205), *random.integers(20, 235, (2, 3))], (2, 5, 5), axis=0)[:, None]
    pattern = np.clip(clothes + random.normal(0, 28, (12, 5, 1)), 0, 255).astype(np.uint8)
    look = np.asarray(cv2.resize(pattern, (width, height)), np.uint8)
    return Walker(np.column_stack([left, np.tile([feet - height, width, height], (FRAMES, 1))]), look)


def _street(random: np.random.Generator) -> Image:
    image = np.full((HEIGHT, WIDTH, 3), 120.0)
    for left in range(0, WIDTH, 50):
        image[:HORIZON, left : left + 50] = random.integers(130, 210, 3)
        for top in (12, 48):
            image[top : top + 22, left + 15 : left + 35] = 70
    return np.asarray(np.clip(image + random.normal(0, 4, (HEIGHT, WIDTH, 1)), 0, 255), np.uint8)


def _picture(street: Image, walkers: list[Walker], pole: int, frame: int) -> Image:
    image = street.copy()
    for walker in walkers:
        left, top, width, height = walker.boxes[frame].astype(int)
        start, end = max(left, 0), min(left + width, WIDTH)
        if start < end:
            image[top : top + height, start:end] = walker.look[:, start - left : end - left]
    image[40:, pole : pole + POLE_WIDTH // 2] = 45
    return image


def _detections(random: np.random.Generator, walkers: list[Walker], pole: int, faults: Faults) -> Iterator[list[float]]:
    for walker in walkers:
        lost_until = 0
        for frame in walker.frames_in_view:
            box = walker.boxes[frame]
            if random.random() < faults.dropouts:
                lost_until = frame + int(random.integers(1, 6))
            is_behind_pole = abs(box[0] + box[2] / 2 - pole - POLE_WIDTH / 4) < POLE_WIDTH / 2
            score = np.clip(random.normal(0.4 if is_behind_pole else 0.75, 0.14), 0.05, 1.0)
            if frame >= lost_until:
                yield [frame + 1, -1, *(box + random.normal(0, faults.jitter, 4) * box[[2, 3, 2, 3]]), score]


def _ghosts(random: np.random.Generator, faults: Faults) -> Iterator[list[float]]:
    for _ in range(random.poisson(faults.ghosts * FRAMES)):
        first, box = int(random.integers(FRAMES)), random.uniform((0, 40, 15, 35), (WIDTH - 35, 150, 35, 70))
        for frame in range(first, min(first + int(random.geometric(0.35)), FRAMES)):
            yield [frame + 1, -1, *(box + random.normal(0, 1, 4)), np.clip(random.normal(0.35, 0.15), 0.05, 1.0)]
