"""Videos of results."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.support import scenes
from tracktune.tools.painting import MAGENTA, RED, YELLOW


def frames_of(path):
    video = cv2.VideoCapture(path)
    return [video.read()[1] for _ in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT)))]


def test_misses_false_positives_switches_and_made_up_boxes_are_marked(cli):
    box, other = (100, 100, 200, 200), (600, 100, 200, 200)
    scenes.write_rows(Path("data/a/gt/gt.txt"), [(frame, 1, *box, 1) for frame in range(1, 6)])
    scenes.write_rows(Path("data/a/det/det.txt"), [(1, -1, *box, 1), (3, -1, *other, 1), (5, -1, *box, 1)])
    scenes.write_rows(Path("results/a.txt"), [(1, 1, *box), (2, 1, *box), (3, 2, *other), (5, 3, *box)])
    scenes.write_info(Path("data/a"), 5, (1600, 400))
    cli("render", "data", "results", "-o", "out.avi")
    frames = [frame.astype(int) for frame in frames_of("out.avi")]
    detected, made_up = (np.abs(frame[300, 100:300] - 60).max(axis=1) > 60 for frame in frames[:2])
    assert detected.all()
    assert 0.3 < made_up.mean() < 0.9
    for frame, left, colour in ((2, 600, RED), (3, 100, YELLOW), (4, 100, MAGENTA)):
        assert frames[frame][300, left + 100] == pytest.approx(colour, abs=70)


def test_it_draws_on_the_frames_of_one_sequence(filmed, cli, refused):
    cli("track", scenes.write_config(), filmed, "-o", "results")
    assert "Choose with --sequence and --detector" in refused("render", filmed, "results", "-o", "out.mp4")
    cli("render", filmed, "results", "--detector", "jumpy", "-o", "out.mp4")
    frames = frames_of("out.mp4")
    assert len(frames) == 90
    assert np.median(np.abs(frames[9] - cv2.imread(f"{filmed}/frames/street-1/000010.jpg").astype(int))) < 8
