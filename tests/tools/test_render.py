"""Videos of results."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from tests.support import scenes
from tests.support.browser import CHROMIUM, QUIET
from tests.support.needs import require
from tests.support.processes import BACKSTOP_SECONDS
from tracktune.datasets.dataset import Dataset
from tracktune.tools.painting import MAGENTA, RED, YELLOW
from tracktune.tools.video_writer import write_video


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


def one_box(size=(161, 121)):
    rows = [(frame, 1, 20, 20, 40, 60, 1) for frame in range(1, 11)]
    for name in ("data/a/gt/gt.txt", "data/a/det/det.txt", "results/a.txt"):
        scenes.write_rows(Path(name), rows)
    Path("data/a/seqinfo.ini").write_text(f"[Sequence]\nimWidth={size[0]}\nimHeight={size[1]}\n")


@pytest.mark.parametrize("name", ["out.mp4", "out.webm", "out.avi"])
def test_it_keeps_the_rate_of_the_video_which_is_no_part_of_the_fingerprint(cli, name):
    one_box(size=(160, 120))
    (without_video,) = Dataset("data").load()
    write_video(Path("data/a/clip.mp4"), [np.zeros((120, 160, 3), np.uint8)] * 10, (160, 120), rate=30000 / 1001)
    cli("render", "data", "results", "-o", name)
    assert cv2.VideoCapture(name).get(cv2.CAP_PROP_FPS) == pytest.approx(29.97, abs=0.01)
    assert len(frames_of(name)) == 10
    assert Dataset("data").load()[0].fingerprint == without_video.fingerprint


def test_an_odd_size_grows_by_a_pixel(cli):
    one_box()
    cli("render", "data", "results", "-o", "out.mp4")
    assert frames_of("out.mp4")[0].shape == (122, 162, 3)


PLAY_TO_THE_END = """async () => {
    const video = document.querySelector("video");
    video.muted = true;
    const ended = new Promise(resolve => video.onended = resolve);
    await video.play();
    await ended;
    return [video.videoWidth, video.videoHeight, video.duration];
}"""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.mp4", "out.webm"])
def test_a_browser_plays_it(cli, name):
    require(CHROMIUM, "Chromium")
    one_box()
    cli("render", "data", "results", "-o", name)
    Path("page.html").write_text(f'<video src="{name}"></video>')
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET, timeout=1000 * BACKSTOP_SECONDS)
        page = browser.new_page()
        page.goto(Path("page.html").absolute().as_uri(), timeout=1000 * BACKSTOP_SECONDS)
        assert page.evaluate(PLAY_TO_THE_END) == pytest.approx([162, 122, 10 / 25], abs=0.01)
