"""Folders of YOLO labels, zips, and files in formats that are not read."""

import gzip
import pickle
from pathlib import Path

import pytest

from tests.support.table_files import write_folder, write_zip
from tracktune import InputError
from tracktune.datasets.readers import collection, input_file
from tracktune.datasets.readers.annotations import Purpose, Request
from tracktune.datasets.readers.reading import holds_yolo_labels, read_annotations, sequences_in

LABEL = "2 0.25 0.2 0.3 0.2"
MOT_ROW = "1,7,10,20,30,40,1,2,1\n"


def read(path, purpose="results", sequence="a", size=(100, 200)):
    return read_annotations(Path(path), Request(purpose=Purpose(purpose), sequence=sequence, size=size))


@pytest.mark.parametrize(
    ("first", "second", "purpose", "scores", "ids"),
    [
        (LABEL, LABEL, "detections", [1, 1], [-1, -1]),
        (f"{LABEL} 0.5", f"{LABEL} 1", "detections", [0.5, 1], [-1, -1]),
        (f"{LABEL} 3", f"{LABEL} 1e+06", "results", [1, 1], [3, 10**6]),
        (f"{LABEL} 3", LABEL, "results", [1, 1], [3, -1]),
        (f"{LABEL} 0.5 3", f"{LABEL} 1", "results", [0.5, 1], [3, -1]),
        ("2 3 0.25 0.2 0.3 0.2", "2 4 0.25 0.2 0.3 0.2", "truth", [1, 1], [3, 4]),
    ],
)
def test_conf_and_id_are_told_apart(first, second, purpose, scores, ids):
    rows = read(write_folder("run", {"a_10.txt": f"\ufeff{second} \r\n\r\n", "a_9.txt": first}), purpose).rows
    assert rows.frame.tolist() == [9, 10]
    assert rows.box.round(9).tolist() == [[10, 20, 30, 40]] * 2
    assert (rows.score.tolist(), rows.identity.tolist(), rows.category.tolist()) == (scores, ids, [2, 2])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a_1.txt": f"{LABEL} 0.5"}, "have no track ids"),
        (
            {"a_1.txt": f"{LABEL} 1", "a_2.txt": f"{LABEL} 1\n\n{LABEL} 1"},
            "a_2.txt, line 3: this row is in the file twice",
        ),
        ({"a_1.txt": f"{LABEL} 0.5 1", "a_2.txt": f"{LABEL} 4"}, "a_2.txt, line 1: this row has no conf"),
        ({"a_1.txt": f"{LABEL} 0.1 0.2 0.3 0.4 0.9 1"}, "segment, pose and OBB"),
        ({"a_1.txt": f"{LABEL} 1", "a_2.txt": "2 0.5 0.5"}, "a_2.txt, line 1: this row is too short"),
        ({"a_1.txt": f"{LABEL} 1", "a_2.txt": "2 50 50 9 9 1"}, "a_2.txt, line 1: the box should be in fractions"),
        ({"a_1.txt": f"{LABEL} 1", "a_01.txt": f"{LABEL} 1"}, "are frame 1"),
        ({"image0.txt": f"{LABEL} 1"}, "without frame numbers"),
        ({"b_1.txt": f"{LABEL} 1", "c_1.txt": f"{LABEL} 1"}, "has no sequence a, but b, c"),
    ],
)
def test_unclear_labels_are_refused(files, message):
    with pytest.raises(InputError, match=message):
        read(write_folder("run", files))


def test_labels_need_the_size():
    with pytest.raises(InputError, match="YOLO labels need the image size; --size gives it"):
        read(write_folder("run", {"a_1.txt": LABEL}), "detections", size=None)


def test_videos_share_a_folder():
    names = ("cam_1.txt", "cam_1_2.txt", "cam_1_30.txt", "._cam_2.txt")
    folder = write_folder("run", {f"labels/{name}": LABEL for name in names})
    assert sequences_in(folder) == ["cam", "cam_1"]
    assert read(folder, "detections", "cam").rows.frame.tolist() == [1]
    assert read(folder, "detections", "cam_1").rows.frame.tolist() == [2, 30]


def test_labels_of_images_name_no_video_and_keep_their_numbers():
    folder = write_folder("run", {"000000.txt": LABEL, "000002.txt": LABEL, "classes.txt": "a\nb\nc"})
    annotations = read(folder, "detections")
    assert holds_yolo_labels(folder)
    assert not sequences_in(folder)
    assert (annotations.rows.frame.tolist(), annotations.counts_from_one) == ([0, 2], False)
    assert annotations.class_names[2] == "c"


@pytest.mark.parametrize("separator", [",", " "])
def test_result_files_with_numbers_in_their_names_are_not_labels(separator):
    assert not holds_yolo_labels(write_folder("results", {"cam_1.txt": MOT_ROW.replace(",", separator)}))


@pytest.mark.parametrize("write", [write_zip, write_folder])
def test_cvats_yolo_export(write):
    files = {"obj_train_data/frame_000000.txt": "", "obj_train_data/frame_000010.txt": LABEL, "train.txt": "x.PNG"}
    annotations = read(write("export", files | {"obj.names": "a\nb\ntraffic light"}), "detections")
    assert (annotations.rows.frame.tolist(), annotations.labelled.tolist()) == ([11], [1, 11])
    assert annotations.class_names[2] == "traffic light"


@pytest.mark.parametrize("prefix", ["gt/", "task 3/gt/", "task\\gt\\"])
def test_cvats_mot_zip_in_any_folder_and_with_litter(prefix):
    files = {
        f"{prefix}gt.txt": MOT_ROW,
        f"{prefix}labels.txt": "person\ncar",
        "__MACOSX/gt/gt.txt": "\0",
        "1.PNG": "\0",
    }
    path = write_zip("export.zip", files)
    truth = read(path, "truth")
    assert not sequences_in(path)
    assert (len(truth.rows), truth.class_names) == (1, {1: "person", 2: "car"})


@pytest.mark.parametrize("pattern", ["results/{}.txt", "{}/gt/gt.txt"])
def test_a_zip_names_its_sequences(pattern):
    path = write_zip("all.zip", {pattern.format("a"): MOT_ROW, pattern.format("b"): MOT_ROW + "2,7,x,1,1,1"})
    assert sequences_in(path) == ["a", "b"]
    assert len(read(path).rows) == 1
    with pytest.raises(InputError, match=f"all.zip/{pattern.format('b')}, line 2: column 3"):
        read(path, sequence="b")


def _encrypted(content):
    flags = content.index(b"PK\x01\x02") + 8
    return content[:flags] + b"\x01" + content[flags + 1 :]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-30], "is damaged"),
        (lambda content: content[:-10], "is damaged"),
        (lambda content: content[:40] + b"xxxx" + content[44:], "is damaged"),
        (lambda content: b"<html>Not found</html>", "is not a zip"),
        (_encrypted, "is encrypted"),
    ],
)
def test_a_broken_zip_is_refused(change, message):
    path = write_zip("a.zip", {"a.txt": MOT_ROW})
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=f"^a.zip: .*{message}"):
        read(path)


def test_a_zip_has_limits_on_its_unpacked_size_and_its_members(monkeypatch):
    path = write_zip("a.zip", {"a.txt": MOT_ROW * 30, "b.txt": MOT_ROW * 30})
    monkeypatch.setattr(collection, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked, its files have 1,320 bytes"):
        read(path)
    monkeypatch.setattr(input_file, "MAX_ZIP_MEMBERS", 1)
    with pytest.raises(InputError, match="lists too many files"):
        read(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MOT_ROW.encode("utf-16"), "UTF-16"),
        (gzip.compress(MOT_ROW.encode(), mtime=0), "an archive, but not a zip"),
        (pickle.dumps([1]), "pickle"),
        (b"\x89PNG\r\n\x1a\n\0\0", "in no format that is read"),
    ],
    ids=range(4),
)
def test_a_format_that_is_not_read_is_named(content, message):
    Path("a.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"^a.txt: .*{message}"):
        read("a.txt")


def test_a_workbook_is_not_taken_for_a_zip_of_xml():
    with pytest.raises(InputError, match="Save it as CSV"):
        read(write_zip("a.xlsx", {"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>"}))
