"""`--second-detections` is read just as the detections are. So a copy of them must load as their equal."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.support import scenes
from tracktune import Data, InputError
from tracktune.datasets.dataset import Dataset

SIZE = (160, 120)


def detections_of(name):
    return scenes.crowd([ord(name)], classes=(1, 2), ignore=0).detections


@pytest.fixture
def data():
    """Two sequences with the classes 1 and 2, and a copy of their detections in second/."""
    for name in "ab":
        scene = scenes.crowd([ord(name)], classes=(1, 2), ignore=0)
        scene.truth[:, scenes.SCORE] = 1  # the flag: both classes are scored
        scenes.write_mot("data", name, scene)
        for path in (f"data/{name}/det/det.txt", f"second/{name}.txt"):
            scenes.write_rows(Path(path), scene.detections)
    return Data("data", format="custom", second_detections="second")


def assert_sets_are_equal(data):
    sequences = Dataset(data).load()
    for sequence in sequences:
        assert len(sequence.detections)
        assert sequence.second_detections.digest() == sequence.detections.digest()
    return sequences


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"second_detections": "second/{sequence}.txt"},
        {"second_detections": "data/{sequence}/det/det.txt"},
        {"second_detections": "second/b.txt", "sequences": ("b",)},
        {"classes": ("2",)},
        {"class_map": ("1=2", "2=1")},
        {"merge_classes": True},
        {"frame_range": "5:20"},
        {"frame_range": "half-val"},
    ],
)
def test_the_options_apply_to_both_sets(data, options):
    assert_sets_are_equal(replace(data, **options))


@pytest.mark.parametrize(("shift", "options"), [(3, {"frame_offset": -3}), (-16, {"frame_range": "half-val"})])
def test_both_sets_are_renumbered_alike(data, shift, options):
    for name in "ab":
        rows = detections_of(name)
        rows[:, scenes.FRAME] += shift
        for path in (f"data/{name}/det/det.txt", f"second/{name}.txt"):
            scenes.write_rows(Path(path), rows[rows[:, scenes.FRAME] > 0])
    assert_sets_are_equal(replace(data, **options))


def test_the_second_set_may_have_another_format(data):
    rows = detections_of("a")
    lines = [",".join(map(repr, row)) for row in rows[:, [6, 7, 0, 2, 3, 4, 5]].tolist()]
    Path("loose.csv").write_text("\n".join(["score,class,frame,left,top,width,height", *lines]))
    assert_sets_are_equal(replace(data, second_detections="loose.csv", sequences=("a",)))

    Path("predict/labels").mkdir(parents=True)
    for frame, _, left, top, width, height, score, category in rows.tolist():
        box = np.divide([left + width / 2, top + height / 2, width, height], SIZE * 2)
        with Path(f"predict/labels/a_{frame:.0f}.txt").open("a") as file:
            print(int(category), *box, score, file=file)
    labelled = replace(data, second_detections="predict", sequences=("a",), class_map=("1=1", "2=2"))
    (sequence,) = Dataset(labelled).load()
    np.testing.assert_array_equal(sequence.second_detections.frame, sequence.detections.frame)
    np.testing.assert_array_equal(sequence.second_detections.category, sequence.detections.category)
    np.testing.assert_allclose(sequence.second_detections.box, sequence.detections.box, atol=1e-9)


def test_coco_results_serve_as_a_second_set(data):
    images = [{"id": frame, "file_name": f"a/{frame}.jpg", "video_id": 1, "frame_id": frame} for frame in (1, 2)]
    boxes = [{"image_id": frame, "category_id": 1, "bbox": [5, 5, 20, 40]} for frame in (1, 2)]
    truth = {
        "videos": [{"id": 1, "name": "a"}],
        "images": images,
        "annotations": [{**box, "id": box["image_id"], "track_id": 1} for box in boxes],
        "categories": [{"id": 1, "name": "person"}],
    }
    Path("truth.json").write_text(json.dumps(truth))
    for name in ("main.json", "loose.json"):
        Path(name).write_text(json.dumps([{**box, "score": 0.9} for box in boxes]))
    assert_sets_are_equal(Data("truth.json", detections="main.json", second_detections="loose.json"))


def test_only_the_fingerprint_of_data_with_a_second_set_depends_on_it(data):
    def fingerprint(data):
        return Dataset(data).load()[0].fingerprint

    without = replace(data, second_detections=None)
    before = (fingerprint(without), fingerprint(data))
    scenes.write_rows(Path("second/a.txt"), detections_of("a")[1:])
    assert fingerprint(without) == before[0]
    assert len({*before, fingerprint(data)}) == 3


def test_an_empty_file_has_no_boxes(data):
    Path("second/a.txt").write_text("")
    assert len(Dataset(replace(data, frame_range="5:20")).load()[0].second_detections) == 0


def test_each_detector_needs_its_own(data):
    for name in "ab":
        shutil.copytree(f"data/{name}/gt", "flat/gt", dirs_exist_ok=True)
        Path("flat/gt/gt.txt").rename(f"flat/gt/{name}.txt")
    for detector in ("one", "two"):
        shutil.copytree("second", f"flat/det/{detector}")
    flat = replace(data, path="flat")
    with pytest.raises(InputError, match=r"a.txt cannot belong to both of the detectors one, two. .* --detector"):
        Dataset(flat).load()
    assert len(assert_sets_are_equal(replace(flat, detectors=("two",)))) == 2
    assert len(assert_sets_are_equal(replace(flat, second_detections="flat/det"))) == 4

    shutil.copytree("second", "loose/one")
    with pytest.raises(InputError, match="loose has nothing for two/a"):
        Dataset(replace(flat, second_detections="loose", detectors=("two",))).load()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("nowhere", "--second-detections: nowhere: no such file or folder"),
        ("nowhere/{sequence}.txt", "--second-detections: nothing matches"),
        ("second/a.txt", "--second-detections: second/a.txt has nothing for b"),
    ],
)
def test_a_sequence_without_its_file_is_refused(data, given, message):
    with pytest.raises(InputError, match=message):
        Dataset(replace(data, second_detections=given)).load()


@pytest.mark.parametrize("frame", [0, 31])
def test_frames_that_the_sequence_does_not_have_are_refused(data, frame):
    scenes.write_rows(Path("second/a.txt"), [*detections_of("a"), (frame, -1, 5, 5, 9, 9, 0.5, 1)])
    with pytest.raises(InputError, match=r"second/a.txt has frames .* has frames 1 to 30"):
        Dataset(data).load()


def test_another_videos_detections_get_a_warning(data, caplog):
    Dataset(data).load()
    assert "lacks most" not in caplog.text
    shutil.copy("second/a.txt", "second/b.txt")
    Dataset(data).load()
    assert "--second-detections lacks most of the detections of b," in caplog.text
