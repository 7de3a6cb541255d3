"""An exported config tells `OnlineTracker` which of the detector's numbers were chosen."""

from pathlib import Path

import pytest
import yaml

import tracktune

HEADER = "frame,x_min,y_min,x_max,y_max,confidence,tracker_id,class_id,class_name\n"
OBJECTS = {"person": (0, [10, 10, 30, 50]), "car": (2, [60, 10, 90, 50]), "dog": (16, [110, 10, 130, 50])}


def write_table(path):
    rows = [
        ",".join(map(str, (frame, *box, 0.9, number + 1, number, name))) + "\n"
        for frame in range(1, 6)
        for name, (number, box) in OBJECTS.items()
    ]
    path.parent.mkdir(parents=True)
    path.write_text(HEADER + "".join(rows))


@pytest.mark.parametrize("target", ["tracktune", "ultralytics"])
@pytest.mark.parametrize(("chosen", "rows"), [(["car"], [1]), (["person", "dog"], [0, 2])])
def test_classes_that_were_chosen_by_the_names_in_the_files_are_tracked_live(chosen, rows, target):
    write_table(Path("data/gt/a.csv"))
    write_table(Path("data/det/a.csv"))
    spec = {
        "dataset": {"path": "data", "classes": chosen, "size": "200x100"},
        "trackers": [{"tracker": "ultralytics-bytetrack", "space": {"track_buffer": [30]}}],
    }
    Path("named.yaml").write_text(yaml.safe_dump(spec))
    tracktune.run_search("named.yaml", workers=0)
    tracker = tracktune.OnlineTracker(tracktune.export("named", "best.yaml", to=target).path, size=(200, 100))
    numbers, boxes = zip(*OBJECTS.values(), strict=True)
    assert tracker.update(boxes, [0.9] * 3, classes=numbers).detection.tolist() == rows
