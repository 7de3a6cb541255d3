"""Files from which frames are removed by hand, to compare frame ranges and blocks of time with."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.support import official, scenes
from tests.support.scenes import FRAME


def cut_rows(rows, frames):
    """The rows on these rising frames, which are then numbered 1, 2, 3, ..."""
    rows = rows[np.isin(rows[:, FRAME], frames)]
    rows[:, FRAME] = np.searchsorted(frames, rows[:, FRAME]) + 1
    return rows


def cut_scene(scene, frames):
    truth = cut_rows(scene.truth, frames)
    return replace(scene, truth=truth, detections=cut_rows(scene.detections, frames), length=len(frames))


def official_on_parts(scene, parts):
    """TrackEval's metrics of (result rows, frames) pairs, each written as a sequence with only those frames."""
    names = [f"part{number}" for number in range(len(parts))]
    for name, (rows, frames) in zip(names, parts, strict=True):
        scenes.write_mot("cut", name, cut_scene(scene, frames))
        scenes.write_rows(Path("cut-results", f"{name}.txt"), cut_rows(rows, frames))
    return official.score_boxes("cut", "cut-results", names)
