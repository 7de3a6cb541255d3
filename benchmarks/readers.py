"""Reading a million generated boxes, in each format."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.measuring import process, say
from tests.support import document_files, table_files

FRAMES = 20_000
OBJECTS = 50
LIFE = 200
"""The frames of a track."""
# A process of its own, so that nothing is remembered from an earlier read. Imports are not timed.
READ = """import pathlib, sys, time
from tracktune.datasets.readers.annotations import Purpose, Request
from tracktune.datasets.readers.reading import read_annotations
path, *truth = map(pathlib.Path, sys.argv[1:])
known = dict(sequence="a", size=(1920, 1080), rate=30)
images = read_annotations(truth[0], Request(purpose=Purpose.TRUTH, **known)).images if truth else {}
started = time.process_time()
annotations = read_annotations(path, Request(purpose=Purpose.RESULTS, images=images, **known))
print(len(annotations.rows), time.process_time() - started)"""


def _rows():
    """Frame, id, left, top, width, height, score and class, with the digits that a detector writes."""
    random = np.random.default_rng(0)
    frame, place = np.divmod(np.arange(FRAMES * OBJECTS), OBJECTS)
    identity = frame // LIFE * OBJECTS + place + 1
    box = random.uniform((0, 0, 20, 40), (1800, 900, 100, 170), (len(frame), 4)).round(2)
    score = random.uniform(0.1, 1, len(frame)).round(4)
    return np.column_stack([frame + 1, identity, box, score, place % len(table_files.CLASS_NAMES)])


def _time(name, *paths):
    cost = process(sys.executable, "-c", READ, *paths)
    count, seconds = cost.out.split()
    assert int(count) == FRAMES * OBJECTS
    say(f"{name}: {float(seconds):.1f} CPU s, {cost.gigabytes:.2f} GB")


def _write_kitti(path, rows):
    with path.open("w") as file:
        for frame, identity, left, top, width, height, score, _ in rows.tolist():
            corners = f"{left} {top} {left + width:.2f} {top + height:.2f}"
            file.write(
                f"{frame - 1:.0f} {identity:.0f} Car -1 -1 -10 {corners} -1 -1 -1 -1000 -1000 -1000 -10 {score}\n"
            )
    return path


def tables():
    """A million boxes as text, JSON records, YOLO labels and zips."""
    rows = _rows()
    for name, write in (table_files.WRITERS | {"KITTI": _write_kitti}).items():
        _time(name, write(Path(name), rows))


def documents():
    """A million boxes as CVAT's XML, Label Studio's JSON and COCO's."""
    videos = {"a": _rows()}
    names = table_files.CLASS_NAMES
    document_files.write_cvat_xml(Path("cvat.xml"), videos, names)
    _time("CVAT for video", "cvat.xml")
    document_files.write_label_studio(Path("tasks.json"), videos, names)
    _time("Label Studio", "tasks.json")
    document_files.write_coco_video(Path("truth.json"), videos, names)
    _time("COCO video", "truth.json")
    document_files.write_coco_results(Path("results.json"), videos, with_ids=True)
    _time("COCO results, after their truth", "results.json", "truth.json")
