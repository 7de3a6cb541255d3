"""Which classes are scored, and which class of a detector is which of the truth."""

import json
import tarfile
from pathlib import Path

import pytest

import tracktune
from tests.support import clips, scenes, table_files
from tests.support.clips import LINKER, write_named, write_output, write_text, write_truth
from tracktune import Data, InputError
from tracktune.datasets.class_names import COCO_80, COCO_91
from tracktune.datasets.dataset import Dataset
from tracktune.results.record import Record

TRUTH = "data/gt/a.txt"
RESULTS = "res/a.txt"
LABELS = ("person", "car")


def errors(results="res", **options):
    """The kinds of error that there are, with their counts."""
    metrics = tracktune.evaluate(Data("data", **options), results).metrics
    return {name: metrics[name] for name in ("FP", "FN", "IDSW") if metrics[name]}


def refusal(results="res", **options):
    with pytest.raises(InputError) as raised:
        errors(results, **options)
    return str(raised.value)


@pytest.mark.parametrize("second", [2, 7, 8, 12])
def test_a_users_class_is_no_distractor_unless_the_benchmark_is_named(second):
    write_truth(TRUTH, person=1, car=second)
    write_output(RESULTS, person=-1, car=-1)
    assert errors(classes=(1,)) == {"FP": 3}
    assert errors(format="mot17") == {}


def test_a_box_matches_only_its_own_class_unless_they_are_merged():
    write_truth(TRUTH, person=1, car=3)
    write_output(RESULTS, person=3, car=1)
    for options in ({}, {"format": "mot17", "classes": (1, 3)}, {"format": "mot15", "classes": (1, 3)}):
        assert errors(**options) == {"FP": 6, "FN": 6}
        assert errors(**options, merge_classes=True) == {}


@pytest.mark.parametrize("labels", [("person", "car"), ("car", "bus", "person")])
def test_the_order_of_the_labels_changes_nothing(labels):
    write_truth(TRUTH, labels, person=labels.index("person") + 1, car=labels.index("car") + 1)
    write_named("res/a.csv", person=(0, "Person"), dog=(2, "car"))
    assert errors(classes=("person",)) == {}
    assert errors(classes=("car",)) == {"FP": 3, "FN": 3}
    assert set(tracktune.evaluate("data", "res").classes) == {"person", "car"}
    assert "Did you mean person?" in refusal(classes=("persn",))


def test_sequences_with_different_label_lists_are_reconciled_by_name():
    write_truth("data/a/gt/gt.txt", ("person", "car"), person=1, car=2)
    write_truth("data/b/gt/gt.txt", ("car", "person"), person=2, car=1)
    for name in "ab":
        write_output(f"res/{name}.txt", person=0, car=2)
    assert errors(class_names="coco") == {}
    assert errors(class_map=("0=person", "2=car")) == {}
    write_output("res/a.txt", person=1, car=2)
    assert "--class-names" in refusal(sequences=("a",))


def test_choosing_a_sequence_does_not_change_its_score():
    write_truth("data/gt/a.txt", person=1, car=2)
    write_truth("data/gt/b.txt", person=1)
    for name in "ab":
        write_output(f"res/{name}.txt", person=1, car=2)
    assert errors() == errors(sequences=("b",)) == {"FP": 3}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "nc: 3\nnames: [car, no, person]"),
        ("data.yaml", "names:\n  0: car\n  2: person"),
        ("classes.txt", "\ufeffcar\r\nbus\r\nperson\r\n"),
    ],
)
def test_a_file_names_the_detectors_classes(name, text):
    write_truth(TRUTH, LABELS, person=1, car=2)
    write_output(RESULTS, person=2, car=0)
    assert errors(class_names=write_text(name, text)) == {}
    write_output(RESULTS, person=2, car=5)
    assert "has class 5, but --class-names names the classes 0 to 2" in refusal(class_names=name)


def test_cocos_two_numberings():
    assert (len(COCO_80), COCO_80[2], COCO_80[79], COCO_91[3], COCO_91[90]) == (80, *["car", "toothbrush"] * 2)
    write_truth(TRUTH, LABELS, person=1, car=2)
    write_output(RESULTS, person=0, car=2, dog=16)
    assert errors(class_names="coco") == {}
    write_output(RESULTS, person=1, car=3, dog=18)
    assert "coco91" in refusal(class_names="coco")
    assert errors(class_names="coco91") == {}


@pytest.mark.parametrize(("numbers", "names"), [((1, 2), None), ((1, 3), "coco"), ((2, 1), {0: "car", 1: "person"})])
def test_coco_results_count_classes_from_1(numbers, names):
    clips.write_coco("data/gt/all.json", "data/det/found.json", ("a", "b"), numbers)
    evaluation = tracktune.evaluate(Data("data", class_names=names), config=LINKER)
    assert list(evaluation.sequences) == ["a", "b"]
    assert evaluation.metrics["MOTA"] == 100


@pytest.mark.parametrize(
    ("truth", "results"), [((1, 2), (0, 1)), ((0, 1), (1, 2)), ((1, 2), (1, 3)), ((1, 2), (5, 6)), ((1, 1), (2, 2))]
)
def test_classes_that_may_be_numbered_otherwise_are_refused_with_both_sides(truth, results):
    write_truth(TRUTH, person=truth[0], car=truth[1])
    write_output(RESULTS, person=results[0], car=results[1])
    message = refusal()
    both = [", ".join(map(str, sorted(set(side)))) for side in (results, truth)]
    assert f"{both[0]}, and the truth has {both[1]}" in message
    assert "--class-map" in message
    assert errors(class_map=tuple(f"{old}={new}" for old, new in zip(results, truth, strict=True))) == {}


def test_yolos_numbers_are_not_taken_for_those_of_truth_that_counts_from_1():
    write_truth(TRUTH, person=1, car=2)
    clips.write_yolo("res/a_{}.txt", person=1, car=2)
    assert "--class-map" in refusal(size=clips.SIZE)


def test_a_class_that_the_map_leaves_out_is_not_taken_for_another():
    write_truth(TRUTH, person=1, car=2)
    write_output(RESULTS, person=0, car=2, dog=1)
    assert errors(class_map=("0=1", "2=2")) == {}
    assert "leaves open whether class 2" in refusal(class_map=("0=1",))
    assert "'5' is not a class of the truth" in refusal(class_map=("0=5",))
    assert "has only numbers" in refusal(class_map=("person=1",))
    assert "Write FROM=TO" in refusal(class_map=("0",))


def test_classes_that_count_ids_apart_can_be_mapped_to_one():
    write_truth(TRUTH, ("thing",), person=1, car=1)
    rows = scenes.read_rows(write_output(RESULTS, person=2, car=7))
    rows[:, scenes.ID] = 1
    scenes.write_rows(Path(RESULTS), rows)
    assert errors(class_names="coco", class_map=("car=thing", "truck=thing")) == {}


def test_names_that_match_nothing_are_refused():
    write_truth(TRUTH, ("walker",), person=1)
    write_named("res/a.csv", person=(1, "person"))
    assert "class 1 (person), and the truth has 1 (walker). None of them matches" in refusal()
    assert errors(class_map=("person=walker",)) == {}


def test_a_file_with_one_class_is_filtered_like_any_other():
    write_truth(TRUTH, person=1, car=3)
    write_output(RESULTS, car=3)
    for options in ({}, {"format": "mot17"}):
        assert errors(classes=(1,), **options) == {"FN": 3}


def test_results_without_classes():
    write_truth(TRUTH, LABELS, person=1, car=2)
    write_output(RESULTS, person=-1, car=-1)
    assert "--merge-classes" in refusal()
    assert errors(merge_classes=True) == errors(classes=LABELS) == {}
    assert errors(classes=("car",)) == {"FP": 3}


def test_results_without_classes_under_visdrones_rules():
    write_truth("data/annotations/a.txt", person=1, car=4)
    write_output(RESULTS, person=-1, car=-1)
    assert "no row has a scored class (found -1" in refusal()
    assert errors(merge_classes=True) == {}
    assert errors(classes=("car",)) == {"FP": 3}


def test_truth_without_classes():
    write_truth(TRUTH, person=-1)
    write_output(RESULTS, person=0, car=2)
    assert "--class was given, but the truth has no classes" in refusal(classes=(0,))
    assert errors() == {"FP": 3}
    for name in (None, "mot15"):
        assert errors(format=name, classes=(0,), merge_classes=True) == {}
        assert errors(format=name, classes=("car",), class_names="coco", merge_classes=True) == {"FP": 3, "FN": 3}
    write_output(RESULTS, person=0)
    assert errors(format="mot17") == {}


def test_truth_rows_without_an_id_are_objects_of_their_own():
    lone = [(frame, -1, left, 300, 40, 80, 1, 1, 1) for frame in clips.FRAMES for left in (0, 50)]
    rows = [*scenes.read_rows(write_truth(TRUTH, person=1)), *lone]
    scenes.write_rows(Path(TRUTH), rows)
    scenes.write_rows(Path(RESULTS), [*rows[:3], *((row[0], 9 + index, *row[2:]) for index, row in enumerate(lone))])
    assert errors() == {}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({}, ["0", "16", "2"]),
        ({"class_names": "coco"}, ["car", "dog", "person"]),
        ({"class_names": "coco", "classes": ("car", "bus")}, ["car"]),
        ({"class_names": "coco", "class_map": ("dog=animal",)}, ["animal", "car", "person"]),
    ],
)
def test_without_truth_the_detectors_classes_are_kept(options, names):
    write_output("data/det/a.txt", person=0, car=2, dog=16)
    (sequence,) = Dataset(Data("data", **options)).load(with_truth=False)
    assert sorted({sequence.class_names.get(number, str(number)) for number in sequence.detections.category}) == names


def test_detections_that_do_not_match_the_truth_can_still_be_tracked():
    write_truth(TRUTH, person=1, car=2)
    write_output("data/det/a.txt", person=0, car=5)
    tracktune.track(LINKER, "data", "res")
    assert errors(class_map=("0=1", "5=2")) == {}


def test_a_search_of_the_first_release_had_its_classes_merged():
    with tarfile.open(scenes.REPOSITORY / "tests/stores/format-1.tar.xz") as archive:
        member = next(name for name in archive.getnames() if name.endswith("search.json"))
        document = json.load(archive.extractfile(member))
    document["rules"] = "mot17"
    document["dataset"]["classes"] = ["1", "3"]
    assert Record.from_json(json.dumps(document)).dataset.merge_classes
    document["dataset"]["merge_classes"] = False
    assert not Record.from_json(json.dumps(document)).dataset.merge_classes


def test_cvats_boxes_without_tracks_have_the_labels_of_their_own_export():
    write_truth(TRUTH, person=1, car=2)
    write_text("data/gt/labels.txt", "person\ncar")
    rows = scenes.read_rows(TRUTH)
    lines = [f"{row[0]:g},-1,{','.join(map(str, row[2:6]))},1,{3 - row[7]:g},1.0\n" for row in rows]
    table_files.write_zip("data/det/a.zip", {"gt/gt.txt": "".join(lines), "gt/labels.txt": "car\nperson"})
    assert tracktune.evaluate(Data("data"), config=LINKER).metrics["MOTA"] == 100


def test_classes_that_are_left_over_on_both_sides_are_pointed_out(cli):
    write_truth(TRUTH, person=1, car=2)
    write_text("data/gt/labels.txt", "person\nvehicle")
    write_output(RESULTS, person=0, car=2)
    command = ("eval", "data", "res", "--class-names", "coco")
    advice = "class 2 (vehicle), so all of it is missed. If it is among class 2 (car), say so with --class-map"
    assert advice in cli(*command).err
    assert advice in cli(*command, "--class-map", "cra=vehicle").err
    assert "is missed" not in cli(*command, "--class-map", "car=vehicle").err
    assert "is missed" not in cli(*command, "--class", "person").err
