"""Tracklet-plane matching, its embedders, and masks."""

import itertools
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from pycocotools import mask as coco

import tracktune
from tests.support import official, scenes
from tests.support.checks import assert_same_figures, figures_of, table_rows, tracked
from tests.support.scenes import BOX, CLASS, FRAME, ID, SCORE
from tracktune import Data, InputError
from tracktune.core.arrays import NONE, floats, ints
from tracktune.core.frames import ImageFolder
from tracktune.core.overlaps import Graph
from tracktune.core.rows import Rows
from tracktune.trackers.stages.gaps import END, START
from tracktune.trackers.tpm import embedding
from tracktune.trackers.tpm.affinity import Conflicts
from tracktune.trackers.tpm.planes import build_planes

SIZE = (160, 120)
OPEN = {"th_l": None, "th_h": None, "th_init": 0, "th_tracklet": 0}


def placements(nodes):
    """Every way to put nodes on planes, or on none."""
    ways = [[]]
    for _ in range(nodes):
        # The next node goes on no plane, on one in use, or on a new one.
        ways = [[*way, plane] for way in ways for plane in range(NONE, max(way, default=NONE) + 2)]
    return np.array(ways)


def test_the_plane_solver_reaches_the_optimum_of_exhaustive_search():
    tracklets = 4
    every_placement = placements(2 * tracklets)
    pairs = np.array(list(itertools.combinations(range(tracklets), 2)))
    like_sides = np.vstack([2 * pairs + END, 2 * pairs + START])
    for seed in range(400):
        random = np.random.default_rng(seed)
        linked = pairs[random.random(len(pairs)) < 0.8]
        rivals = like_sides[random.random(len(like_sides)) < 0.6]
        lambda_p = random.choice([0.01, 0.1, 0.5, 1.5])
        starts = ints(np.searchsorted(linked[:, 0], range(tracklets + 1)))
        links = Graph(starts=starts, column=ints(linked[:, 1]), value=random.random(len(linked)))
        conflicts = Conflicts(
            first=ints(rivals[:, 0]), second=ints(rivals[:, 1]), value=floats(random.random(len(rivals)))
        )
        solved = build_planes(links, conflicts, lambda_p)

        # Eq. 3 for the solver's placement, in row 0, and for all the others.
        planes = np.vstack([solved, every_placement])
        first, second = np.vstack([2 * linked + (END, START), rivals]).T
        together = (planes[:, first] == planes[:, second]) & (planes[:, first] != NONE)
        used = np.append(len(set(solved) - {NONE}), every_placement.max(axis=1) + 1)
        objective = together @ np.concatenate([-2 * links.value, 2 * conflicts.value]) + lambda_p * used
        assert objective[0] == pytest.approx(objective[1:].min()), seed


@pytest.fixture
def crossing():
    """Red and blue meet, are unseen for six frames, and each turns back. Motion alone swaps them."""
    rows = []
    Path("frames").mkdir()
    for frame in range(1, 28):
        image = np.full((120, 160, 3), 128, np.uint8)
        away = 3 * abs(frame - 14)
        for left, colour, identity in ((64 - away, (0, 0, 255), 1), (72 + away, (255, 0, 0), 2)):
            image[30:90, left : left + 20] = colour
            if not 11 <= frame <= 16:
                rows.append((frame, identity, left, 30, 20, 60, 0.9))
        cv2.imwrite(f"frames/{frame:03d}.png", image)
    return np.array(rows, float)


def write_onnx(path, shape=(1, 3, 32, 16)):
    """A network whose features are the mean of each colour."""
    image = helper.make_tensor_value_info("in", TensorProto.FLOAT, shape)
    feature = helper.make_tensor_value_info("out", TensorProto.FLOAT, None)
    graph = helper.make_graph([helper.make_node("GlobalAveragePool", ["in"], ["out"])], "mean", [image], [feature])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path)
    return path


@pytest.mark.parametrize(("embedder", "swapped"), [("histogram", False), ("mean.onnx", False), ("none", True)])
def test_appearance_settles_what_motion_gets_wrong(crossing, embedder, swapped):
    write_onnx("mean.onnx", ("batch", 3, "height", "width"))
    output = tracked(crossing, "tpm", frames="frames", embedder=embedder, th_link=0.2, camera=False, **OPEN)
    leftmost = output[output[:, 2] < 68]
    assert set(output[:, ID]) == {1, 2}
    assert (leftmost[0, ID] != leftmost[-1, ID]) == swapped


def test_a_mistyped_path_is_not_sent_to_hugging_face(monkeypatch):
    monkeypatch.delattr(embedding, "hub_file")
    with pytest.raises(InputError, match="no such file"):
        embedding.open_embedder("models/private.onnx")


def test_a_file_that_is_no_model_is_refused():
    Path("broken.onnx").write_text("not a model")
    with pytest.raises(InputError, match="not an ONNX model"):
        embedding.open_embedder("broken.onnx")


def test_a_crop_has_the_mean_value_outside_its_mask(crossing):
    rows = Rows.of(np.zeros(1), np.array([25, 30, 20, 60]), mask=np.array([ellipse((25, 30, 20, 60))]))
    ((_, crop, inside),) = embedding.crops(rows, ImageFolder(Path("frames")))
    assert {tuple(pixel) for pixel in crop[inside].tolist()} == {(0, 0, 255)}
    assert {tuple(pixel) for pixel in crop[~inside].tolist()} == {embedding.PADDING_BGR}


def test_detections_are_embedded_once(filmed, monkeypatch):
    tracktune.run_search(scenes.write_spec(filmed, {"lambda_s": [0.3, 0.6]}, "tpm"), workers=0)
    monkeypatch.delattr(embedding, "_embed")
    assert tracktune.run_search(scenes.write_spec(filmed, {"th_match": [0.2, 0.6]}, "tpm"), workers=0).points == 4


def line(frames, score=0.9, left=10):
    return np.array([(frame, -1, left + frame, 10, 20, 40, score) for frame in frames])


def test_th_init_starts_tracklets_and_th_tracklet_drops_them():
    rows = np.vstack([line([1, 2], 0.3), line([3], 0.5), line([4, 5], 0.3)])
    options = OPEN | {"embedder": None, "th_init": 0.4}
    assert tracked(rows, "tpm", **options)[:, FRAME].tolist() == [3, 4, 5]
    assert tracked(rows, "tpm", **options | {"th_init": None})[:, FRAME].tolist() == [1, 2, 3, 4, 5]
    assert len(tracked(rows, "tpm", **options | {"th_tracklet": 0.4})) == 0


def test_negative_scores_link_as_positive_ones_do():
    rows = np.vstack([line(range(1, 9), -0.3), line(range(12, 20), 2.0), line([1], -3, 100)])
    output = tracked(rows, "tpm", embedder=None, **OPEN | {"th_init": -1, "th_tracklet": -1})
    assert output[:, ID].tolist() == [1] * 16


def test_the_four_options_and_the_tracking_only_mode():
    rows = np.vstack([line([1, 2, 3, 4, 7, 8, 9]), line([2, 3], 0.6, 11), line([5], left=100)])
    rows[1, 3] += 3
    options = OPEN | {"embedder": None, "interpolate": 5, "merge_iou": 0.7, "smooth": 1, "t_min": 2}
    output = tracked(rows, "tpm", **options)
    assert output[:, :2].tolist() == [[frame, 1] for frame in range(1, 10)]
    assert output[:, 3].tolist() == pytest.approx([10, 11, 11, 10, 10, 10, 10, 10, 10])
    given = tracked(rows, "tpm", tracking_only=True, **options)
    assert sorted(given[:, [FRAME, 2, 3]].tolist()) == sorted(rows[:, [FRAME, 2, 3]].tolist())


def ellipse(box, taken=None):
    pixels = np.zeros(SIZE[::-1], np.uint8)
    cv2.ellipse(pixels, ((box[0] + box[2] / 2, box[1] + box[3] / 2), (box[2] - 2, box[3] - 2), 0), 1, cv2.FILLED)
    if taken is not None:
        pixels[taken] = 0
        taken |= pixels > 0
    return coco.encode(np.asfortranarray(pixels))


def write_masks(seed, truth_path, detections_path, first, classes):
    """Truth with an ignore region, and detections that overlap."""
    scene = scenes.crowd(seed, length=16, size=SIZE, classes=classes)
    taken = np.zeros((17, *SIZE[::-1]), bool)
    regions = [(frame, 10000, 100, 60, 60, 60, 1, 10, 1) for frame in range(1, 17)]
    truth = [(row, ellipse(row[BOX], taken[int(row[FRAME])])) for row in np.vstack([regions, scene.truth])]
    detections = [(row, ellipse(row[BOX])) for row in scene.detections]
    for path, masks, columns in (
        (truth_path, truth, [ID, CLASS]),
        (detections_path, detections, [2, 3, 4, 5, SCORE, CLASS]),
    ):
        Path(path).parent.mkdir(parents=True)
        lines = [
            " ".join(f"{value:g}" for value in (row[FRAME] + first - 1, *row[columns], *SIZE[::-1]))
            + f" {mask['counts'].decode()}\n"
            for row, mask in masks
            if coco.area(mask)
        ]
        Path(path).write_text("".join(lines))


@pytest.mark.parametrize(
    ("tracker", "space"),
    [
        ("iou", {"sigma_iou": 0.3, "t_min": [1, 4]}),
        ("tpm", OPEN | {"embedder": None, "t_min": [1, 4], "interpolate": [None, 4], "smooth": [0, 1]}),
    ],
)
@pytest.mark.parametrize("seed", range(2))
def test_trackeval_accepts_our_masks_and_gives_our_figures(tracker, space, seed):
    write_masks(seed, "data/a/gt/gt.txt", "data/a/det/det.txt", 1, (2,))
    scenes.write_info(Path("data/a"), 16, SIZE)
    for row in table_rows(tracktune.run_search(scenes.write_spec("data", space, tracker, metrics=["hota"]), workers=0)):
        params = {name: None if row[name] != row[name] else row[name] for name in space}
        tracktune.track({"tracker": tracker, "params": params}, "data", "results")
        theirs = official.score_masks("data", "results", ["a"])
        assert_same_figures(figures_of(row), theirs)
        assert_same_figures(tracktune.evaluate("data", "results").metrics, theirs)


@pytest.mark.parametrize("category", ["car", "pedestrian"])
def test_kitti_mots_counts_from_0_and_keeps_its_classes_apart(category):
    write_masks(5, "data/instances_txt/0001.txt", "data/detections/0001.txt", 0, (1, 2))
    tracktune.track({"tracker": "tpm", "params": {"embedder": None}}, "data", "results")
    ours = tracktune.evaluate(Data("data", classes=(category,)), "results")
    assert_same_figures(ours.metrics, official.score_kitti_masks("data", "results", {"0001": 16}, category))


def test_on_masks_the_default_space_of_motion_tries_no_interpolation():
    write_masks(1, "data/gt/a.txt", "data/det/a.txt", 1, (2,))
    spec = scenes.write_spec("data", None, "motion", sampler={"name": "random", "trials": 1})
    assert tracktune.run_search(spec).record.studies[0].space["fill_seconds"]["low"] == 0


def test_the_lower_mask_keeps_the_pixels_that_two_share():
    far = ellipse((20, 20, 40, 60))
    near = ellipse((35, 30, 40, 60))
    Path("data/det").mkdir(parents=True)
    Path("data/det/a.txt").write_text(
        "".join(f"1 0 0 1 1 0.9 2 120 160 {mask['counts'].decode()}\n" for mask in (far, near))
    )
    tracktune.track({"tracker": "iou", "params": {"t_min": 1}}, "data", "results")
    trimmed, whole = (
        {"size": [120, 160], "counts": line.split()[-1]} for line in Path("results/a.txt").read_text().splitlines()
    )
    assert coco.area(whole) == coco.area(near)
    assert coco.area(trimmed) == coco.area(coco.merge([far, near])) - coco.area(near)


def test_damaged_and_overlapping_masks_are_refused_with_their_line(refused):
    write_masks(1, "data/gt/a.txt", "data/det/a.txt", 1, (2,))
    shutil.copytree("data/gt", "results")
    lines = Path("results/a.txt").read_text().splitlines()
    Path("results/a.txt").write_text("\n".join([*lines[:2], lines[2][:-5]]))
    assert "a.txt, line 3: the mask is not a COCO run-length code" in refused("eval", "data", "results")
    Path("results/a.txt").write_text("\n".join([lines[0], lines[0].replace("10000 10", "5 2")]))
    assert "line 1: masks overlap in frame 1" in refused("eval", "data", "results")
