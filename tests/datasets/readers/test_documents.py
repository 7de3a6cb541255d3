"""What holds for every format in XML or JSON."""

import json
import re
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.datasets.readers.documents import boxes, labels, read
from tests.support import document_files
from tracktune.core.errors import InputError
from tracktune.datasets.readers.annotations import Purpose
from tracktune.datasets.readers.reading import sequences_in

NAMES = ["person", "vélo"]
VIDEOS = {
    "a": np.array([[1, 4, 10, 20, 30, 40, 0.9, 1], [2, 4, 12, 20, 30, 40, 0.8, 1], [5, 4, 18, 21, 31, 41, 0.7, 1]]),
    "b": np.array([[2, 1, 50.5, 60, 70, 80, 0.6, 0], [3, 1, 51, 60, 70, 80, 0.5, 0], [3, 2, -5, 6, 7, 8, 0.4, 1]]),
}
WRITERS = {
    "cvat.xml": document_files.write_cvat_xml,
    "label-studio.json": document_files.write_label_studio,
    "minimal.json": partial(document_files.write_label_studio, kind="minimal"),
    "cocovid.json": document_files.write_coco_video,
    "bytetrack.json": partial(document_files.write_coco_video, dialect="bytetrack"),
}
every_format = pytest.mark.parametrize("name", WRITERS)


def write(name, videos=VIDEOS):
    return WRITERS[name](Path(name), videos, NAMES)


def expected_boxes(sequence):
    return sorted(VIDEOS[sequence][:, [0, 2, 3, 4, 5]].tolist())


@every_format
@pytest.mark.parametrize("purpose", Purpose)
def test_each_video_of_a_file_is_read_as_written(name, purpose):
    path = write(name)
    assert sequences_in(path) == ["a", "b"]
    assert boxes(read(path, "a", purpose, size=document_files.SIZE)) == expected_boxes("a")
    second = read(path, "b", purpose, size=document_files.SIZE)
    assert boxes(second) == expected_boxes("b")
    assert labels(second) == ["person", "person", "vélo"]
    assert second.rows.identity[0] == second.rows.identity[1] != second.rows.identity[2]


def test_coco_results_are_split_by_the_truths_images():
    images = read(write("cocovid.json")).images
    path = document_files.write_coco_results(Path("results.json"), VIDEOS, with_ids=True)
    results = read(path, "b", Purpose.RESULTS, images=images)
    assert boxes(results) == expected_boxes("b")
    assert results.rows.score.tolist() == [0.6, 0.5, 0.4]
    assert results.rows.identity.tolist() == [1, 1, 2]


@every_format
def test_a_file_saved_by_windows_is_read_also_from_a_zip(name):
    path = write(name)
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr(name, "\ufeff" + path.read_text("utf-8").replace("\n", "\r\n") + "\r\n")
    assert boxes(read(Path("a.zip"), size=document_files.SIZE)) == expected_boxes("a")


@every_format
def test_a_file_is_parsed_once_and_again_when_it_changes(name):
    path = write(name)
    first = read(path, "a", size=document_files.SIZE)
    assert read(path, "b", size=document_files.SIZE).class_names is first.class_names
    path.write_bytes(path.read_bytes().replace(b"person", b"driver"))
    assert labels(read(path, "b", size=document_files.SIZE))[0] == "driver"


@every_format
def test_damage_anywhere_gives_a_message_or_rows_within_the_limits(name):
    path = write(name)
    content = path.read_bytes()
    values = [match.span() for match in re.finditer(rb'-?\d[\d.]*|"\w*"|true|false', content)]
    damages = [b"", b"0", b"-1", b"1e999", b"9" * 400, b"NaN", b'"nan"', b"null", b"[]", b"{}", rb'"\ud800"', b"\xff"]
    random = np.random.default_rng(0)
    for _ in range(50):
        start, end = values[random.integers(len(values))]
        path.write_bytes(content[:start] + damages[random.integers(len(damages))] + content[end:])
        try:
            rows = read(path, size=document_files.SIZE).rows
        except InputError as error:
            message = str(error)
        else:
            message = None
            assert (np.abs(rows.box) <= 1e7).all()
            assert (rows.frame >= 1).all()
        assert message is None or message.startswith(name)


REFUSALS = {
    "was found, but is in no format that is read: it is a list of objects with the keys 'name', 'labels'": (
        '[{"name": "a-1.jpg", "labels": [ {"box2d": {}}]}]'
    ),
    "no format that is read: it is an object with the keys 'frames'": '{"frames": []}',
    "no format that is read: it is a list, but not of objects": "[[1, 2]]",
    "line 2, column 11: not valid JSON (the file ends too soon)": '[\n{"bbox": [',
    "line 2, column 11: a number is NaN or infinite": '[\n{"bbox": [NaN]}]',
    "line 2, column 2: more follows the end of the JSON": '{"frame": 1}\n{"frame": 2}',
    "regions stand under 101 keys": json.dumps([{str(key): [{"sequence": []}] for key in range(101)}]),
    "nested too deeply": "[" * 100_000,
}


@pytest.mark.parametrize("message", REFUSALS)
def test_other_json_is_refused_for_its_cause(message):
    Path("a.json").write_text(REFUSALS[message])
    with pytest.raises(InputError, match=f"^a.json.*{re.escape(message)}"):
        read(Path("a.json"))


def test_an_empty_list_has_no_boxes():
    assert not read(document_files.write_json(Path("a.json"), []), purpose=Purpose.DETECTIONS).rows


def test_a_list_of_flat_records_is_a_table():
    record = {"frame": 3, "x_min": 10, "y_min": 20, "x_max": 40, "y_max": 60, "confidence": 0.5}
    path = document_files.write_json(Path("a.json"), [record])
    assert sequences_in(path) == []
    assert boxes(read(path, purpose=Purpose.DETECTIONS)) == [[3, 10, 20, 30, 40]]
    document_files.write_json(path, [record | {"video": "a"}, record | {"video": "b", "frame": 4}])
    assert sequences_in(path) == ["a", "b"]
    assert boxes(read(path, "b", Purpose.DETECTIONS)) == [[4, 10, 20, 30, 40]]
