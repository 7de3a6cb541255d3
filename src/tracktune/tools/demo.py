"""A generated street, with truth and two simulated detectors, and a spec to search it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tracktune.core.arrays import NONE, FloatArray, Image
from tracktune.core.errors import InputError
from tracktune.core.files import replacing, write_text
from tracktune.core.outputs import check_output, head_of
from tracktune.datasets.readers.table import write_table

WIDTH = 400
HEIGHT = 224
FRAMES = 90
STREETS = 3
WALKERS = 9
"""In each street."""
HORIZON = 90
"""The row at which the houses end and the pavement begins."""
POLE_WIDTH = 8
"""Each street has a pole, behind which the detectors are less sure."""
SKIN_BGR = (130, 160, 205)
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
    """How a simulated detector errs."""

    jitter: float
    """Of a box's sides, as a share of its size."""
    dropouts: float
    """The chance, in each frame, of losing an object for a few frames."""
    ghosts: float
    """False detections that appear in each frame."""


DETECTORS = {
    "blinking": Faults(jitter=0.02, dropouts=0.07, ghosts=0.05),
    "jumpy": Faults(jitter=0.07, dropouts=0.015, ghosts=0.6),
}


@dataclass(frozen=True)
class Walker:
    """A person who crosses the image at a steady speed."""

    boxes: FloatArray
    """(frames, 4) left, top, width, height; also where the walker is outside the image."""
    look: Image
    """(height, width, 3)"""

    @property
    def height(self) -> float:
        """In pixels. The taller a walker, the nearer."""
        return float(self.boxes[0, 3])

    @property
    def frames_in_view(self) -> list[int]:
        """The frames, counted from 0, in which the whole box is inside the image."""
        left = self.boxes[:, 0]
        right = left + self.boxes[:, 2]
        return list(np.flatnonzero((left >= 0) & (right < WIDTH)))


def write_demo(folder: Path | str, seed: int = 0, *, overwrite: bool = False) -> Path:
    """Write a small generated data set, and a spec that searches it.

    The data has three streets of 90 frames, with images, truth, and the output of two simulated detectors, `blinking`
    and `jumpy`. It shows how tracktune works, not how trackers do on real footage.

    Args:
        folder: Gets `data/` and `demo.yaml`. It is made if need be, and an earlier demo in it is replaced.
        seed: The same seed gives the same data.
        overwrite: Write even if the folder has a `data/` or a `demo.yaml` that is not the demo's.

    Returns:
        The path of the spec.

    Raises:
        InputError: Other files would be replaced.

    Example:
        >>> spec = tracktune.write_demo("demo")
        >>> result = tracktune.run_search(spec)
    """
    spec = Path(folder) / "demo.yaml"
    data = Path(folder) / "data"
    check_output(spec, "the demo's spec", _is_demo_spec, overwrite)
    if data.exists() and not spec.exists() and not overwrite:
        raise InputError(f"{data} exists, and is not the demo's data. Write elsewhere, or write into it with --force.")
    write_text(spec, SPEC)  # first, since it marks the data as the demo's
    for number in range(STREETS):
        random = np.random.default_rng([seed, number])
        _write_street(data, f"street-{number + 1}", random)
    return spec


def _is_demo_spec(path: Path) -> bool:
    first_line = SPEC.partition("\n")[0]
    return head_of(path).startswith(first_line.encode())


def _write_street(data: Path, name: str, random: np.random.Generator) -> None:
    walkers = [_walker(random) for _ in range(WALKERS)]
    walkers.sort(key=lambda walker: walker.height)  # the nearest is drawn last
    pole_left = int(random.integers(WIDTH // 4, 3 * WIDTH // 4))
    background = _background(random)
    for frame in range(FRAMES):
        with replacing(data / "frames" / name / f"{frame + 1:06d}.jpg") as path:
            cv2.imwrite(str(path), _picture(background, walkers, pole_left, frame))
    truth = np.array(sorted(_truth(walkers)))
    write_table(data / "gt" / f"{name}.txt", list(truth.T))
    for detector, faults in DETECTORS.items():
        rows = [*_detections(random, walkers, pole_left, faults), *_ghosts(random, faults)]
        detections = np.array(sorted(rows)).round(2)
        write_table(data / "det" / detector / f"{name}.txt", list(detections.T))


def _walker(random: np.random.Generator) -> Walker:
    # The lower its feet are in the image, the nearer a walker is, and so the larger and faster.
    feet = int(random.integers(HORIZON + 35, HEIGHT - 4))
    width = feet // 7
    height = feet // 3
    direction = random.choice([-1, 1])
    speed = direction * random.uniform(0.7, 1.3) * feet / 90
    left_at_half_time = random.uniform(0, WIDTH - width)
    left = np.rint(left_at_half_time + speed * (np.arange(FRAMES) - FRAMES / 2))
    boxes = np.column_stack([left, np.tile([feet - height, width, height], (FRAMES, 1))])
    return Walker(boxes, look=_look(random, width=width, height=height))


def _look(random: np.random.Generator, width: int, height: int) -> Image:
    """A head, a shirt and trousers, with a pattern that a visual tracker can hold on to."""
    shirt, trousers = random.integers(20, 235, (2, 3))
    row_colours = np.repeat([SKIN_BGR, shirt, trousers], (2, 5, 5), axis=0)
    noise = random.normal(0, 28, (len(row_colours), 5, 1))
    pattern = np.clip(row_colours[:, None] + noise, 0, 255).astype(np.uint8)
    return np.asarray(cv2.resize(pattern, (width, height)), np.uint8)


def _background(random: np.random.Generator) -> Image:
    """A row of houses with two windows each, above a grey pavement."""
    image = np.full((HEIGHT, WIDTH, 3), 120.0)
    for left in range(0, WIDTH, 50):
        image[:HORIZON, left : left + 50] = random.integers(130, 210, 3)
        for top in (12, 48):
            image[top : top + 22, left + 15 : left + 35] = 70
    noise = random.normal(0, 4, (HEIGHT, WIDTH, 1))
    return np.asarray(np.clip(image + noise, 0, 255), np.uint8)


def _picture(background: Image, walkers: list[Walker], pole_left: int, frame: int) -> Image:
    image = background.copy()
    for walker in walkers:
        left, top, width, height = walker.boxes[frame].astype(int)
        start = max(left, 0)
        end = min(left + width, WIDTH)
        if start < end:
            image[top : top + height, start:end] = walker.look[:, start - left : end - left]
    image[40:, pole_left : pole_left + POLE_WIDTH] = 45
    return image


def _truth(walkers: list[Walker]) -> Iterator[list[float]]:
    """Rows of frame, id, box and the flag that says to score it."""
    for identity, walker in enumerate(walkers, start=1):
        for frame in walker.frames_in_view:
            yield [frame + 1, identity, *walker.boxes[frame], 1]


def _detections(
    random: np.random.Generator, walkers: list[Walker], pole_left: int, faults: Faults
) -> Iterator[list[float]]:
    """Rows of frame, -1, box and score, for the walkers that the detector sees."""
    pole_centre = pole_left + POLE_WIDTH / 2
    for walker in walkers:
        lost_until = 0
        for frame in walker.frames_in_view:
            box = walker.boxes[frame]
            left, _, width, height = box
            if random.random() < faults.dropouts:
                lost_until = frame + int(random.integers(1, 6))
            is_behind_pole = abs(left + width / 2 - pole_centre) < POLE_WIDTH
            score = _score(random, mean=0.4 if is_behind_pole else 0.75, spread=0.14)
            if frame >= lost_until:
                jitter = random.normal(0, faults.jitter, 4) * (width, height, width, height)
                yield [frame + 1, NONE, *(box + jitter), score]


def _ghosts(random: np.random.Generator, faults: Faults) -> Iterator[list[float]]:
    """The same rows for false detections, each of which stays in its place for a few frames."""
    for _ in range(random.poisson(faults.ghosts * FRAMES)):
        first = int(random.integers(FRAMES))
        box = random.uniform(low=(0, 40, 15, 35), high=(WIDTH - 35, 150, 35, 70))
        duration = int(random.geometric(0.35))
        for frame in range(first, min(first + duration, FRAMES)):
            jitter = random.normal(0, 1, 4)
            yield [frame + 1, NONE, *(box + jitter), _score(random, mean=0.35, spread=0.15)]


def _score(random: np.random.Generator, mean: float, spread: float) -> float:
    return float(np.clip(random.normal(mean, spread), 0.05, 1.0))
