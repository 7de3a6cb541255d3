"""A real clip with two classes scores in every format as its classes do alone, and real tools' files are read."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests.support import document_files, table_files
from tests.support.document_files import CLASS, FRAME, ID, SCORE

NAMES = ("person", "car")
KITTI_TYPES = ("Pedestrian", "Car")
LENGTH = 60
COUNTS = ("FP", "FN", "IDSW", "Frag", "MT", "PT", "ML")
CONFIG = "tracker: iou\nparams: {sigma_l: 0.3, sigma_h: 0.7, sigma_iou: 0.3, t_min: 2}\n"


def document(write, **options):
    return lambda path, rows: write(path, {"a": rows}, NAMES, length=LENGTH, **options)


def coco_results(path, rows):
    return document_files.write_coco_results(path, {"a": rows}, with_ids=rows[0, ID] >= 0)


def label_studio_predictions(path, rows):
    if rows[0, ID] < 0:  # the format has only tracks, so each detection is one
        rows = rows.copy()
        rows[:, ID] = np.arange(len(rows))
    return document(document_files.write_label_studio, kind="predictions")(path, rows)


def yolo(write, path, rows):
    files = table_files.yolo_files(rows)
    if rows[0, ID] < 0:  # in predict mode, a row has no id
        files = {name: text.replace(" -1\n", "\n") for name, text in files.items()}
    return write(path, files)


FORMATS = {
    "MOT text": ("a.txt", table_files.write_mot),
    "spreadsheet": ("a.csv", table_files.write_spreadsheet),
    "CVAT MOT": ("a.zip", table_files.write_cvat_mot),
    "supervision CSV": ("a.csv", table_files.write_supervision_csv),
    "supervision JSON": ("a.json", table_files.write_supervision_json),
    "YOLO folder": (".", partial(yolo, table_files.write_folder)),
    "YOLO zip": ("a.zip", partial(yolo, table_files.write_zip)),
    "CVAT for video": ("a.xml", document(document_files.write_cvat_xml)),
    "Label Studio": ("a.json", document(document_files.write_label_studio)),
    "Label Studio JSON-MIN": ("a.json", document(document_files.write_label_studio, kind="minimal")),
    "Label Studio predictions": ("a.json", label_studio_predictions),
    "CocoVID": ("a.json", document(document_files.write_coco_video)),
    "ByteTrack's COCO": ("a.json", document(document_files.write_coco_video, dialect="bytetrack")),
    "COCO results": ("a.json", coco_results),
}
ONLY_FOR_OUTPUT = ("Label Studio predictions", "COCO results")
WITHOUT_SCORES = ("CVAT for video", "Label Studio", "Label Studio JSON-MIN", "CocoVID", "ByteTrack's COCO")


def kitti_rows(path):
    """The cars and pedestrians of the first frames, as the writers take them."""
    rows = []
    for cells in map(str.split, path.read_text().splitlines()):
        frame = int(cells[0]) + 1
        if cells[2] in KITTI_TYPES and frame <= LENGTH:
            left, top, right, bottom = map(float, cells[6:10])
            score = float(cells[17]) if len(cells) > 17 else 1.0
            rows.append(
                [frame, int(cells[1]), left, top, right - left, bottom - top, score, KITTI_TYPES.index(cells[2])]
            )
    rows = np.array(rows)
    return rows[np.argsort(rows[:, FRAME], kind="stable")]


@pytest.fixture(scope="module")
def clip(real_data):
    folders = {"gt": "label_02", "det": "detections", "results": "results"}
    clip = {kind: kitti_rows(real_data / "kitti" / folder / "0014.txt") for kind, folder in folders.items()}
    clip["results"][:, SCORE] = 0.9  # the tracker's own are not between 0 and 1
    return clip


@pytest.fixture(scope="module")
def alone(clip, tmp_path_factory):
    """The metrics of each class in plain MOT files without classes: of the detections when tracked, and the results."""
    metrics = {"det": {}, "results": {}}
    for number, name in enumerate(NAMES):
        root = tmp_path_factory.mktemp(name)
        for kind, rows in clip.items():
            (root / kind).mkdir()
            np.savetxt(root / kind / "a.txt", rows[rows[:, CLASS] == number, :CLASS], fmt="%.10g", delimiter=",")
        (root / "iou.yaml").write_text(CONFIG)
        data = tracktune.Data(root, frame_range="all")
        metrics["det"][name] = tracktune.evaluate(data, config=root / "iou.yaml").metrics
        metrics["results"][name] = tracktune.evaluate(data, root / "results").metrics
    return metrics


CASES = [
    *((name, "supervision CSV", "results") for name in FORMATS if name not in ONLY_FOR_OUTPUT),
    *(("CocoVID", name, "det") for name in FORMATS if name not in WITHOUT_SCORES),
    *(("CocoVID", name, "results") for name in FORMATS),
]


@pytest.mark.parametrize(("truth_format", "output_format", "kind"), CASES)
def test_two_classes_score_as_each_does_alone(truth_format, output_format, kind, clip, alone, cli, monkeypatch):
    monkeypatch.setattr(table_files, "CLASS_NAMES", NAMES)
    for folder, format_name in (("gt", truth_format), (kind, output_format)):
        file_name, write = FORMATS[format_name]
        write(Path("data", folder, file_name), clip[folder])
    Path("iou.yaml").write_text(CONFIG)
    Path("names.txt").write_text("\n".join(NAMES))
    output = ["--config", "iou.yaml"] if kind == "det" else ["data/results"]

    scored = cli("eval", "data", *output, "--size", "1920x1080", "--class-names", "names.txt", "--json").json

    expected = alone[kind]
    assert len(scored["classes"]) == len(NAMES)
    for number, name in enumerate(NAMES):
        metrics = scored["classes"].get(name) or scored["classes"][str(number)]  # plain text has no names
        assert 10 < expected[name]["HOTA"] < 90
        assert metrics == pytest.approx(expected[name], abs=0.01)
    sums = {count: sum(expected[name][count] for name in NAMES) for count in COUNTS}
    assert {count: scored["metrics"][count] for count in COUNTS} == sums
    errors = sums["FP"] + sums["FN"] + sums["IDSW"]
    assert scored["metrics"]["MOTA"] == pytest.approx(100 * (1 - errors / len(clip["gt"])))


READ_SAMPLES = {
    "cocovid.json": {"car": 1, "person": 1},
    "cvat-mot/gt/gt.txt": {"person": 2, "backpack": 1, "handbag": 1},
    "cvat-video-keyframes.xml": {"person": 1, "car": 1},
    "cvat-video.xml": {"II": 1},
    "label-studio-predictions.json": {"person": 16},
    "label-studio-task.json": {"car": 1, "person": 1},
    "supervision.csv": {"person": 1},
    "supervision.json": {"person": 1},
}
"""The tracks of each class."""


def test_every_sample_is_read_or_refused_for_its_cause(real_data, cli, refused):
    samples = real_data / "samples"
    size = ("--size", "1920x1080")
    assert {path.name for path in samples.iterdir()} == {
        "cvat-yolo.zip",
        *(Path(name).parts[0] for name in READ_SAMPLES),
    }
    for name, tracks in READ_SAMPLES.items():
        scored = cli("eval", samples / Path(name).parts[0], samples / name, *size, "--json").json
        assert scored["metrics"]["MOTA"] == 100
        assert {name: metrics["MT"] for name, metrics in scored["classes"].items()} == tracks

    in_percent = samples / "label-studio-predictions.json"
    assert "--size" in refused("eval", in_percent, in_percent)
    yolo_zip = samples / "cvat-yolo.zip"
    assert "no track ids" in refused("eval", yolo_zip, yolo_zip, *size)
    Path("all.yaml").write_text("tracker: iou\nparams: {t_min: 1}")
    cli("track", "all.yaml", ".", "--detections", yolo_zip, *size, "--class", "suitcase", "-o", "tracks")
    assert len(Path("tracks/cvat-yolo.txt").read_text().splitlines()) == 743


def test_a_real_exports_second_label_is_no_distractor(real_data, cli, refused):
    export = real_data / "samples/cvat-mot"
    truth = np.loadtxt(export / "gt/gt.txt", delimiter=",")
    np.savetxt("persons-and-backpacks.txt", truth[truth[:, CLASS] < 3, :CLASS], fmt="%.10g", delimiter=",")
    command = ("eval", export, "persons-and-backpacks.txt", "--class")
    metrics = cli(*command, "person", "--json").json["metrics"]
    assert metrics["FP"] == 456
    assert metrics["MOTA"] == pytest.approx(59.2, abs=0.05)
    assert "'car' is not a class of the truth" in refused(*command, "car")
