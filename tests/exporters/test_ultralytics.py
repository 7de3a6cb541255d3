"""`export --to ultralytics`: the file, the call, and the winners that cannot be written."""

import shlex
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import tracktune
from tests.support import scenes
from tests.support.scenes import CLASS
from tracktune.pipeline.config import load_config

pytestmark = pytest.mark.usefixtures("unlogged")

BYTETRACK = "track_high_thresh track_low_thresh new_track_thresh track_buffer match_thresh fuse_score"
LIBRARY_KEYS = {
    "bytetrack": BYTETRACK,
    "botsort": f"{BYTETRACK} gmc_method proximity_thresh appearance_thresh with_reid model",
    "ocsort": f"{BYTETRACK} delta_t inertia use_byte",
    "tracktrack": "track_high_thresh track_low_thresh new_track_thresh track_buffer match_thresh lost_match_thr "
    "iou_weight reid_weight conf_weight angle_weight penalty_p penalty_q reduce_step tai_thr min_track_len gmc_method "
    "with_reid model",
}


def search(data, space=None, tracker="ultralytics-bytetrack", **keys):
    return tracktune.run_search(scenes.write_spec(data, space or {"track_buffer": [5]}, tracker, **keys), workers=0)


def arguments_of(call, names=None):
    model = SimpleNamespace(names=names, track=lambda source, **arguments: arguments)
    return eval(call, {"model": model, "source": "video.mp4"})


def write_three_classes(names=None):
    """The truth has a model's class numbers plus 1. With names, so have the detections, but not as numbers."""
    scene = scenes.crowd(0, classes=(1, 2, 3))
    scene.truth[:, CLASS - 1] = 1  # none is ignored
    scenes.write_rows(Path("data/gt/a.txt"), scene.truth)
    Path("data/gt/labels.txt").write_text("person\nbicycle\ncar\n")
    detections = scene.detections.copy()
    detections[:, CLASS] -= 1
    scenes.write_rows(Path("data/det/a.txt"), detections)
    if names:
        Path("data/det/a.txt").unlink()
        rows = [[int(row[0]), *row[2:CLASS], names[int(row[CLASS])]] for row in detections.tolist()]
        lines = ["frame,left,top,width,height,score,class", *(",".join(map(str, row)) for row in rows)]
        Path("data/det/a.csv").write_text("\n".join(lines))


@pytest.mark.parametrize("tracker_type", LIBRARY_KEYS)
def test_the_file_has_every_key_and_reads_back_as_the_winner(streets, tracker_type, caplog):
    space = {"gmc_method": ["none"]} if "gmc_method" in LIBRARY_KEYS[tracker_type] else {}
    search(streets, space | {"track_buffer": [5], "max_det": [9]}, f"ultralytics-{tracker_type}", online=True)
    exported = tracktune.export("test", "best.yaml", to="ultralytics")
    document = yaml.safe_load(Path("best.yaml").read_text())
    assert set(document) == {"tracker_type", "tracktune", *LIBRARY_KEYS[tracker_type].split()}
    assert document["tracker_type"] == tracker_type
    assert arguments_of(exported.call) == {"tracker": "best.yaml", "conf": 0.1, "max_det": 9}
    caplog.clear()
    assert load_config("best.yaml").written() == exported.winner.config
    assert not caplog.messages


def test_conf_is_in_the_call_and_is_read_back_and_either_export_replaces_the_other(cli):
    scene = scenes.crowd(0, classes=(1,))
    ghosts = scene.detections.copy()
    ghosts[:, 2] += 300
    ghosts[:, CLASS - 1] = 0.3
    scenes.write_rows(Path("data/gt/a.txt"), scene.truth)
    scenes.write_rows(Path("data/det/a.txt"), [*scene.detections, *ghosts])
    (winner,) = search("data", {"conf": [0.35]}).best
    cli("export", "test", "-o", "best.yaml")
    native = load_config("best.yaml")
    call = "model.track(source, tracker='best.yaml', conf=0.35)"
    assert call in cli("export", "test", "--to", "ultralytics", "-o", "best.yaml").out
    text = Path("best.yaml").read_text()
    assert f"#   {call}\n" in text
    assert "Ultralytics 8.4.190" in text
    assert "#   search: test\n" in text
    assert load_config("best.yaml") == native
    assert tracktune.evaluate("data", config=yaml.safe_load(text)).metrics == winner.metrics
    cli("export", "test", "-o", "best.yaml")


def test_a_file_by_hand_is_not_replaced_and_the_name_must_be_one_that_the_library_loads(refused):
    scenes.write_yaml("mine.yaml", {"tracker_type": "bytetrack", "tracktune": {"conf": 0.2}})
    assert "--force" in refused("export", "test", "--to", "ultralytics", "-o", "mine.yaml")
    assert ".yaml or .yml" in refused("export", "test", "--to", "ultralytics", "-o", "best.cfg")
    with pytest.raises(tracktune.InputError, match="Did you mean ultralytics"):
        tracktune.export("test", "best.yaml", to="ultralitics")


def test_the_call_has_the_detectors_own_numbers_for_the_chosen_classes():
    write_three_classes()
    dataset = {"path": "data", "classes": ["person", "car"], "class_names": "coco"}
    (winner,) = search("data", dataset=dataset).best
    assert arguments_of(tracktune.export("test", "best.yaml", to="ultralytics").call)["classes"] == [0, 2]
    assert tracktune.evaluate("data", config="best.yaml").metrics == winner.metrics


def test_classes_that_have_only_names_are_looked_up_in_the_model():
    write_three_classes(names=["person", "bicycle", "car"])
    search("data", dataset={"path": "data", "classes": ["car"]})
    call = tracktune.export("test", "best.yaml", to="ultralytics").call
    assert arguments_of(call, names={0: "person", 7: "car"})["classes"] == [7]


def test_users_text_stays_a_comment(streets):
    result = search(streets)
    text = "a\nmatch_thresh: 0\rtrack_buffer: 0\x85with_reid: true\u2028x: 1"
    result.record.mlflow_run = text
    result.save_record()
    tracktune.export("test", "plain.yaml", to="ultralytics")
    exported = tracktune.export("test", f"{text}.yaml", to="ultralytics")
    assert set(yaml.safe_load(exported.path.read_text())) == {"tracker_type", "tracktune", *BYTETRACK.split()}
    assert load_config(exported.path).written() == exported.winner.config
    assert arguments_of(exported.call)["tracker"] == f"{text}.yaml"


def test_another_trackers_winner_is_refused_with_the_command_for_the_best_that_can_be_written(streets, cli, refused):
    trackers = [
        {"tracker": "iou", "space": scenes.SMALL_GRID},
        {"tracker": "ultralytics-bytetrack", "label": "two boxes", "space": {"max_det": [2]}},
        {"tracker": "ultralytics-bytetrack", "label": "one box", "space": {"max_det": [1]}},
    ]
    result = tracktune.run_search(scenes.write_spec(streets, trackers=trackers), workers=0, store="my store")
    _, two_boxes, one_box = result.best
    assert one_box.value > two_boxes.value
    error = refused("export", "test", "--to", "ultralytics", "-o", "best.yaml", "--store", "my store")
    assert error.startswith("Error: iou (MOTA")
    assert not Path("best.yaml").exists()
    cli(*shlex.split(error.partition(": tracktune ")[2]))
    assert load_config("best.yaml").params.max_det == 1


def test_a_search_without_such_a_tracker_is_told_what_to_search(streets, refused):
    search(streets, {"t_min": [2]}, "iou")
    assert "search again: ultralytics-bytetrack" in refused("export", "test", "--to", "ultralytics", "-o", "best.yaml")
