"""Where truth, detections and results are found."""

import shutil
import zipfile
from pathlib import Path

import pytest
import yaml

import tracktune
from tests.support import clips, scenes
from tests.support.clips import LINKER, write_cvat, write_named, write_output, write_text, write_truth, write_yolo
from tracktune import Data, InputError
from tracktune.api.spec_bundle import bundle_spec
from tracktune.datasets.dataset import Dataset


def perfect(data="data", results=None, **options):
    """The sequences that were scored, each of which must be free of errors."""
    evaluation = tracktune.evaluate(Data(data, **options), results, config=None if results else LINKER)
    assert evaluation.metrics["MOTA"] == 100
    return list(evaluation.sequences)


def refusal(*arguments, **options):
    with pytest.raises(InputError) as raised:
        perfect(*arguments, **options)
    return str(raised.value)


def pack(path, folder):
    with zipfile.ZipFile(path, "w") as archive:
        for file in Path(folder).rglob("*.*"):
            archive.write(file, file.relative_to(folder))
    shutil.rmtree(folder)


def test_each_file_of_the_flat_layout_may_have_another_format():
    write_truth("data/gt/a.txt", ("person", "car"), person=1, car=2)
    write_cvat("data/gt/b.xml", "car", "person")
    write_truth("export/gt/gt.txt", ("car", "person"), person=2, car=1)
    pack("data/gt/c.zip", "export")
    write_named("data/det/a.csv", person=(0, "person"), car=(2, "car"))
    write_yolo("data/det/labels/b_{}.txt", person=0, car=2)
    write_output("data/det/c.txt", person=0, car=2)
    assert perfect(class_names="coco") == ["a", "b", "c"]


def test_each_detector_has_a_folder():
    write_truth("data/gt/a.txt", person=1)
    write_output("data/det/plain/a.txt", person=-1)
    write_yolo("data/det/yolo/labels/a_{}.txt", person=0)
    assert perfect(size="640x480") == ["plain/a", "yolo/a"]
    assert "--size" in refusal()
    assert "such as 1920x1080" in refusal(size="640")


@pytest.mark.parametrize("data", ["a.zip", "a.xml", "a"])
def test_an_export_is_the_data(data):
    write_truth("export/gt/gt.txt", ("person",), person=1)
    pack("a.zip", "export")
    write_cvat("a.xml", "person")
    write_cvat("a/annotations.xml", "person")
    write_yolo("runs/labels/a_{}.txt", person=0)
    assert perfect(data, detections="runs/labels", size=clips.SIZE) == ["a"]
    assert perfect(data, "runs", size=clips.SIZE) == ["a"]
    assert "--detections" in refusal(data)


@pytest.mark.parametrize("path", ["data/a.xml", "data/annotations/a.xml"])
def test_a_loose_export_gets_no_benchmarks_rules(path):
    write_cvat(path, "person")
    write_output("res/a.txt", person=-1)
    assert f"If {path} is truth, name it or its folder with --truth" in refusal("data", "res")
    assert tracktune.evaluate(Data("data", truth=Path(path).parent), "res").rules.name == "custom"


def test_one_file_holds_several_sequences():
    clips.write_coco("truth.json", "found.json", ("a", "b"), (1, 2))
    assert perfect("truth.json", detections="found.json") == ["a", "b"]
    assert perfect("truth.json", detections="found.json", sequences=("b",)) == ["b"]


def test_a_file_with_one_sequence_goes_by_either_name():
    clips.write_coco("data/gt/export.json", "found.json", ("a",), (1, 2))
    assert perfect(detections="found.json") == ["export"]
    write_output("data/det/a.txt", person=1, car=2)
    assert perfect() == perfect("data", "data/det") == ["export"]


def test_truth_and_detections_from_elsewhere():
    Path("data").mkdir()
    for name in "ab":
        write_truth(f"labels/{name}-checked.txt", person=1)
        write_output(f"runs/{name}/boxes.txt", person=-1)
    options = {"truth": "labels/{sequence}-checked.txt", "detections": "runs/{sequence}/boxes.txt"}
    assert perfect(**options) == ["a", "b"]
    assert "nothing matches" in refusal(truth="labels/{sequence}.csv")
    one_file = {**options, "detections": "runs/a/boxes.txt"}
    assert "Put {sequence} in the path" in refusal(**one_file)
    assert perfect(**one_file, sequences=("a",)) == ["a"]


def test_given_detections_take_the_place_of_all_detectors():
    for detector in ("DPM", "SDP"):
        write_truth(f"data/a-{detector}/gt/gt.txt", person=1)
        write_output(f"data/a-{detector}/det/det.txt", car=-1)
    write_output("mine/a.txt", person=-1)
    write_output("titled/a-SDP.txt", person=-1)
    assert perfect(detections="mine") == ["a"]
    assert perfect(detections="titled/{sequence}.txt") == ["a-SDP"]


def test_labels_of_images_belong_to_their_folder_or_to_the_only_sequence():
    write_truth("data/gt/a.txt", person=1)
    write_yolo("runs/labels/{:06}.txt", person=0)
    assert perfect(detections="runs/labels", size=clips.SIZE) == perfect("data", "runs", size=clips.SIZE) == ["a"]
    shutil.copytree("runs", "data/det/a")
    assert perfect(size=clips.SIZE) == ["a"]


def test_results_in_a_zip():
    for name in "ab":
        write_truth(f"data/gt/{name}.txt", person=1)
        write_output(f"res/{name}.txt", person=-1)
    pack("res.zip", "res")
    assert perfect("data", "res.zip") == ["a", "b"]
    write_truth("data/gt/c.txt", person=1)
    assert "has no result for c: it has a, b" in refusal("data", "res.zip")


def test_a_zip_of_results_names_mot17s_detectors():
    for title in ("a-DPM", "a-SDP", "a-FRCNN"):
        write_truth(f"data/{title}/gt/gt.txt", person=1)
    for title in ("a-FRCNN", "a-SDP"):
        write_output(f"res/{title}.txt", person=-1)
    pack("res.zip", "res")
    assert perfect("data", "res.zip") == ["a-FRCNN", "a-SDP"]


@pytest.mark.parametrize("text", ["name\nb\n", "b empty 000000 000005\n"])
def test_a_seqmap_chooses_sequences(text):
    for name in "ab":
        write_truth(f"data/gt/{name}.txt", person=1)
    write_output("data/det/b.txt", person=-1)
    (sequence,) = Dataset(Data("data", seqmap=write_text("map.txt", text))).load()
    assert (sequence.name, sequence.length) == ("b", 5 if "empty" in text else 3)
    assert "has no sequence c" in refusal(seqmap=write_text("map.txt", "name\nc"))


@pytest.mark.parametrize("folder", ["data/gt", "data/det", "res"])
def test_two_files_for_one_sequence_are_refused(folder):
    for path in ("data/gt/a.txt", "data/det/a.txt", "res/a.txt", f"{folder}/a.csv"):
        write_truth(path, person=1)
    assert "both hold the sequence a" in refusal("data", "res")


@pytest.mark.parametrize("folder", ["data/gt", "data/det", "res"])
def test_a_file_that_is_not_read_is_named(folder):
    for path in ("data/gt/a.txt", "data/det/a.txt", "res/a.txt"):
        write_truth(path, person=1)
    Path(folder, "a.txt").unlink()
    Path(folder, "a.parquet").write_bytes(b"PAR1\0")
    assert f"{folder}/a.parquet: this is a Parquet" in refusal("data", "res" if folder == "res" else None)


def test_columns_describe_the_results_or_else_the_detections():
    write_truth("data/gt/a.txt", person=1)
    corners = [
        (left, top, left + w, top + h, frame, 1) for frame, _, (left, top, w, h), _ in clips.boxes({"person": 1})
    ]
    for path in ("data/det/a.txt", "res/a.txt"):
        scenes.write_rows(Path(path), corners)
    assert perfect(columns="x1,y1,x2,y2,frame,score") == perfect("data", "res", columns="x1,y1,x2,y2,frame,id")
    tracktune.track(LINKER, Data("data", columns="x1,y1,x2,y2,frame,score"), "tracked")
    assert perfect("data", "tracked", columns="x1,y1,x2,y2,frame,score")
    shutil.copy("res/a.txt", "data/gt")
    assert perfect(columns=("truth=x1,y1,x2,y2,frame,id", "detections=x1,y1,x2,y2,frame,score"))


def test_frame_0_beside_a_format_that_fixes_its_first_frame():
    write_cvat("data/gt/a.xml", "person")
    write_named("data/det/a.csv", first_frame=0, person=(0, "person"))
    (sequence,) = Dataset("data").load()
    assert sequence.detections.frame.tolist() == sequence.truth.rows.frame.tolist() == [0, 1, 2]


def test_the_options_go_from_init_into_a_spec_and_to_a_cluster():
    write_cvat("a.xml", "person", "car")
    write_yolo("runs/a_{}.txt", person=1, car=0)
    data = Data("a.xml", detections="runs", class_names=write_text("names.txt", "car\nperson"), merge_classes=True)
    spec = tracktune.init_spec(data, "specs/a.yaml").path
    written = yaml.safe_load(spec.read_text())["dataset"]
    paths = {"path": "../a.xml", "detections": "../runs", "class_names": "../names.txt"}
    assert written == {**paths, "format": "custom", "merge_classes": True}
    bundle_spec(spec, (), {}, Path("bundle"))
    (bundled,) = Path("bundle").glob("*.yaml")
    sent = yaml.safe_load(bundled.read_text())["dataset"]
    assert sent["detections"] == str(Path("runs").resolve())
    assert list(sent["class_names"].values()) == ["car", "person"]


def test_a_folder_of_yolo_labels_as_data_is_pointed_to_detections(refused, cli):
    write_text("predict/labels/a_1.txt", "0 0.5 0.5 0.1 0.1 0.9\n")
    write_text("iou.yaml", "tracker: iou\nparams: {t_min: 1}")
    command = ("track", "iou.yaml", "predict", "--size", "100x100", "-o", "tracks")
    assert "add --detections predict." in refused(*command)
    cli(*command, "--detections", "predict")
    assert len(scenes.read_rows("tracks/a.txt")) == 1
