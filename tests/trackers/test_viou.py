"""V-IOU: what it closes, and that its cache never changes a result."""

import itertools
import random
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import tracktune
from tests.support import naive, scenes
from tests.support.checks import assert_same_figures, assert_same_table, figures_of, table_rows, tracked
from tests.support.scenes import BOX, CLASS, FRAME, ID
from tracktune import Data
from tracktune.core.frames import ImageFolder
from tracktune.trackers.viou import visual

SPACE = {"sigma_l": [0.0, 0.6], "sigma_iou": [0.2, 0.5], "ttl": [2, 5], "t_min": [1, 4]}


def true_box(frame):
    return (20.0 + 2 * frame, 30.0, 40.0, 60.0)


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """Frames of one patterned object that moves two pixels a frame."""
    folder = tmp_path_factory.mktemp("walk")
    noise = np.random.default_rng(0)
    look = cv2.resize(noise.integers(0, 255, (20, 13), np.uint8), (40, 60))[..., None]
    for frame in range(1, 31):
        image = np.full((120, 160, 3), 128, np.uint8)
        image[30:90, 20 + 2 * frame : 60 + 2 * frame] = look
        cv2.imwrite(f"{folder}/{frame:03d}.png", image)
    return folder


def seen_on(*frames):
    return np.array([(frame, -1, *true_box(frame), 0.9) for frame in frames])


@pytest.mark.parametrize("visual", ["medianflow", "kcf", "mosse", "csrt"])
def test_a_short_gap_is_closed_forwards(walk, visual):
    output = tracked(seen_on(4, 5, 9, 10), "viou", frames=walk, ttl=4, visual=visual)
    assert output[:, :2].tolist() == [[frame, 1] for frame in range(4, 11)]
    assert min(naive.iou(row[BOX], true_box(row[FRAME])) for row in output) > 0.6


def test_a_gap_longer_than_ttl_is_closed_from_both_sides(walk):
    output = tracked(seen_on(4, 5, 13, 14), "viou", frames=walk, ttl=4)
    assert output[:, :2].tolist() == [[frame, 1] for frame in range(4, 15)]
    np.testing.assert_allclose(output[:, BOX], [true_box(frame) for frame in range(4, 15)], atol=1)


def test_a_gap_of_twice_ttl_stays_open_and_leaves_no_stubs(walk):
    output = tracked(seen_on(4, 5, 14, 15), "viou", frames=walk, ttl=4)
    assert output[:, :2].tolist() == [[4, 1], [5, 1], [14, 2], [15, 2]]


def test_t_min_counts_detections_only(walk):
    assert len(tracked(seen_on(4, 5, 9, 10), "viou", frames=walk, ttl=4, t_min=5)) == 0


@pytest.mark.parametrize("association", ["greedy", "hungarian"])
def test_ttl_0_is_the_iou_tracker(association):
    rows = scenes.crowd(3, objects=20).detections
    params = {"association": association, "sigma_iou": 0.2}
    np.testing.assert_array_equal(tracked(rows, "viou", ttl=0, **params), naive.track_iou(rows, **params))


def test_a_video_gives_what_its_frames_give(walk):
    video = cv2.VideoWriter("walk.avi", cv2.VideoWriter.fourcc(*"FFV1"), 25, (160, 120))
    for path in sorted(walk.iterdir()):
        video.write(cv2.imread(str(path)))
    video.release()
    rows = seen_on(4, 5, 13, 14, 17, 25)
    from_video = tracked(rows, "viou", frames="walk.avi", ttl=4)
    from_images = tracked(rows, "viou", frames=walk, ttl=4)
    np.testing.assert_array_equal(from_video, from_images)


@pytest.mark.parametrize("visual", ["medianflow", "kcf", "mosse", "csrt"])
def test_awkward_boxes_and_frames_never_crash_or_switch_it_off(walk, visual):
    frames = shutil.copytree(walk, "frames")
    for path in Path(frames).iterdir():
        cv2.imwrite(str(path), cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    cv2.imwrite("frames/030.png", np.zeros((50, 70), np.uint8))
    boxes = [(-122.5, 5, 123, 40), (150, 110, 1, 1), (500, 500, 20, 20), (140, 5, 2, 2), (155, -30, 90, 33)]
    odd = [(frame, -1, *box, 0.1) for frame in (1, 6, 27, 30) for box in boxes]
    output = tracked(np.vstack([seen_on(4, 5, 9, 10), odd]), "viou", frames=frames, ttl=4, visual=visual, sigma_iou=0.3)
    assert output[:, FRAME].tolist() == list(range(4, 11))


def naive_rows(data, **params):
    detections = scenes.read_rows(data / "det/blinking/street-1.txt")
    return naive.track_viou(detections, lambda frame: cv2.imread(f"{data}/frames/street-1/{frame:06d}.jpg"), **params)


def cached_rows(data, **params):
    tracktune.track({"tracker": "viou", "params": params}, Data(data, detectors=("blinking",)), "results")
    return sorted(scenes.read_rows("results/street-1.txt")[:, :CLASS].tolist())


@pytest.fixture
def decoded(monkeypatch):
    """The frames that have been decoded."""
    indices = []
    decode = ImageFolder._decode

    def note_and_decode(self, index, mode):
        indices.append(index)
        return decode(self, index, mode)

    monkeypatch.setattr(ImageFolder, "_decode", note_and_decode)
    return indices


def test_the_cache_gives_the_naive_tracks_cold_and_warm_in_any_order(filmed):
    grid = itertools.product([0.0, 0.7], [0.2, 0.6], [1, 3, 7], ["greedy", "hungarian"], ["medianflow"])
    names = ("sigma_l", "sigma_iou", "ttl", "association", "visual")
    settings = [dict(zip(names, values, strict=True)) for values in grid]
    settings = [*random.Random(0).sample(settings, 9), {"visual": "kcf", "ttl": 2}, {"visual": "kcf", "ttl": 4}]
    expected = [naive_rows(filmed, **params)[:, :CLASS].tolist() for params in settings]
    assert len({row[ID] for row in expected[-1]}) < len({row[ID] for row in expected[-2]})
    for order in (1, -1):
        shutil.rmtree("tracktune-store", ignore_errors=True)
        for _ in ("cold", "warm"):
            assert [cached_rows(filmed, **params) for params in settings[::order]] == expected[::order]


@pytest.mark.slow
def test_a_search_scores_the_naive_tracks_on_any_number_of_workers(filmed):
    spec = scenes.write_spec(filmed, SPACE, "viou")
    here = tracktune.run_search(spec, workers=0, store="here")
    on_ray = tracktune.run_search(spec, workers=2, store="on-ray")
    assert_same_table(here.table, on_ray.table)
    for row in table_rows(here)[:16:3]:
        scenes.write_rows(Path("results/street-1.txt"), naive_rows(filmed, **{name: row[name] for name in SPACE}))
        scored = tracktune.evaluate(Data(filmed, detectors=("blinking",)), "results")
        assert_same_figures(scored.metrics, figures_of(row))


def test_new_keep_values_and_a_shorter_ttl_decode_no_frame(filmed, decoded):
    for source, target in (("gt/street-1.txt", "gt/gt.txt"), ("det/blinking/street-1.txt", "det/det.txt")):
        scenes.write_rows(Path("a", target), scenes.read_rows(filmed / source))
    scenes.write_info(Path(shutil.copytree(filmed / "frames/street-1", "a/img1")).parent, 90, (400, 224))
    tracktune.run_search(scenes.write_spec("a", SPACE, "viou"), workers=0)
    assert decoded
    decoded.clear()
    tracktune.run_search(scenes.write_spec("a", SPACE | {"ttl": [1, 3, 4], "t_min": [2, 7]}, "viou"), workers=0)
    assert not decoded


@pytest.mark.parametrize("change", ["frame", "detections", "opencv", "flipped bit", "cut short"])
def test_a_stale_or_damaged_cache_is_recomputed(filmed, decoded, monkeypatch, change):
    data = Path(shutil.copytree(filmed, "data"))
    before = cached_rows(data, ttl=3)
    (cache,) = Path("tracktune-store/cache").glob("paths-*.npz")
    if change == "frame":
        cv2.imwrite("data/frames/street-1/000040.jpg", cv2.imread("data/frames/street-1/000045.jpg"))
    elif change == "detections":
        path = data / "det/blinking/street-1.txt"
        scenes.write_rows(path, scenes.read_rows(path) + np.array([0, 0, 1, 0, 0, 0, 0]))
    elif change == "opencv":
        monkeypatch.setattr(cv2, "__version__", "99.0")
    else:
        content = bytearray(cache.read_bytes())
        content[-2000] ^= 1
        cache.write_bytes(content if change == "flipped bit" else content[:999])
    decoded.clear()
    after = cached_rows(data, ttl=3)
    assert decoded
    assert after == naive_rows(data, ttl=3)[:, :CLASS].tolist()
    assert (after != before) == (change in ("frame", "detections"))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing", "frame 40 is missing"),
        ("unreadable", "000040.jpg: this image cannot be read"),
        ("opencv", "pip install"),
    ],
)
def test_what_would_stop_it_is_said_before_the_search(filmed, refused, monkeypatch, fault, message):
    data = Path(shutil.copytree(filmed, "data"))
    if fault == "missing":
        (data / "frames/street-1/000040.jpg").unlink()
    elif fault == "unreadable":
        (data / "frames/street-1/000040.jpg").write_text("not an image")
    else:
        visual._opencv.cache_clear()
        monkeypatch.delattr(cv2, "legacy")
    assert message in refused("search", scenes.write_spec(data, SPACE, "viou"))
    assert not Path("tracktune-store/counts.db").exists()
