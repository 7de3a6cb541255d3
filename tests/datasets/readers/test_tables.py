"""Text tables, with and without names for their columns."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.support import table_files
from tracktune import InputError
from tracktune.datasets.readers.annotations import Purpose, Request
from tracktune.datasets.readers.reading import read_annotations, sequences_in

ROWS = np.array([(1, 7, 96, 54, 48, 108, 0.5, 0), (1, 8, 480, 270, 96, 54, 0.75, 2), (12, 7, 120, 54, 48, 108, 1, 1)])
BOX = [10, 20, 30, 40]


def read(text, purpose="results", columns="", sequence="a", size=None):
    Path("a.csv").write_text(text, newline="")
    names = tuple(columns.split(",")) if columns else ()
    return read_annotations(
        Path("a.csv"), Request(purpose=Purpose(purpose), sequence=sequence, columns=names, size=size)
    )


def classes(annotations):
    return [annotations.class_names.get(number, number) for number in annotations.rows.category.tolist()]


@pytest.mark.parametrize("name", table_files.WRITERS)
def test_every_format_gives_the_rows_that_were_written(name):
    path = table_files.WRITERS[name]("boxes", ROWS)
    annotations = read_annotations(path, Request(purpose=Purpose.RESULTS, sequence="a", size=table_files.SIZE))
    rows = annotations.rows
    np.testing.assert_allclose(
        np.column_stack([rows.frame, rows.identity, rows.box, rows.score]), ROWS[:, :7], atol=0.01
    )
    assert classes(annotations) in ([0, 2, 1], ["person", "vélo, électrique", "traffic light"])


@pytest.mark.parametrize(
    "text",
    [
        "frame,id,x1,y1,x2,y2\n3,7,10,20,40,60",
        "y_max;X Max;Track-ID;y_min;x_min;Frame No.\r\n60,0;40,0;7;20;10;3\r\n",
        "frame\tid\tcenter_x\tcenter_y\tw\th\n3\t7\t25\t40\t30\t40",
        "frame  id  cx  cy  w  h\n  3   7  25  40 30 40",
        "\ufeffCamera 2,,\n\nframe,id,left (px),top (px),right (px),bottom (px)\n,,px,px,px,px\n3,7,10,20,40,60",
        "# frame id x1 y1 x2 y2\n3,7,10,20,40,60",
        "<frame>, <id>, <bb_left>, <bb_top>, <bb_width>, <bb_height>, <conf>, <x>, <y>, <z>\n3,7,10,20,30,40,1,5,6,0",
        ",frame,id,x1,y1,x2,y2\n0,3,7,10,20,40,60",
        "id,frame_rate,frame_path,frame,track_id,x,y,w,h\n99,25,a/3.jpg,3,7,10,20,30,40",
        "frame,frame_id,id,x1,y1,x2,y2,width,height\n3,3,7,10,20,40,60,1920,1080",
        'a,b,c,d,note,frame,id,x1,y1,x2,y2\np,q,r,s,"two,\nlines",3,7,10,20,40,60',
        "Column1,Column2,Column3,Column4,Column5,Column6\n3,7,10,20,30,40",
        "The frame and id of each box and its class\n3 7 10 20 30 40",
        json.dumps([{"frame": 3, "track_id": 7, "box": {"x1": 10, "y1": 20, "x2": 40, "y2": 60}}]),
        json.dumps([{"frame": "3", "tracker_id": 7, "xyxy": [10, 20, 40, 60], "confidence": "", "class_id": ""}]),
    ],
)
def test_columns_are_found_by_name(text):
    rows = read(text).rows
    assert (rows.frame.tolist(), rows.identity.tolist(), rows.box.tolist()) == ([3], [7], [BOX])
    assert (rows.score.tolist(), rows.category.tolist()) == ([1], [-1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,id,u,v,w,h\n3,7,1,2,3,4", "line 1: the columns' names do not give a box. Not understood: 'u', 'v'"),
        ("Bild,Nr,links,oben,Breite,Höhe\n3,7,1,2,3,4", "--columns"),
        ("frame,id,x %,y %,w %,h %\n3,7,1,2,3,4", "do not give a box"),
        ("x_min,y_min,x_max,y_max,tracker_id\n1,2,3,4,7", "there is no frame column"),
        ("frame_rate,id,x1,y1,x2,y2\n25,7,1,2,3,4", "there is no frame column"),
        ("frame,frame_id,id,x1,y1,x2,y2\n3,2,7,1,2,3,4", "both 'frame' and 'frame_id' may be the frame"),
        ("frame,id,x1,y1,x2,y2,class,category\n3,7,1,2,3,4,car,vehicle", "both 'class' and 'category'"),
        ("frame,label,x1,y1,x2,y2\n3,7,1,2,3,4", "this looks like detections, not results"),
        ("frame,tracker_id,x1,y1,x2,y2\n3,,1,2,3,4", "this looks like detections, not results"),
        ("frame,id,x1,y1,x2,y2\n3,7,1,2,3,4\n\n4,7,1,,3,4", "line 4: 'y1' is empty"),
        ("frame,id,x1,y1,x2,y2\n3,7,1,2,3,4\n4,7,1,2,3,4\n5,7x,1,2,3,4", "line 4: 'id' is '7x'"),
        ("class,frame,id,x1,y1,x2,y2\nred,car,3,7,1,2,3,4", "found 8 columns, but the header names 7"),
        ("frame id x y w h\n0 3 7 1 2 3 4\n1 4 7 1 2 3 4", "found 7 columns, but the header names 6"),
        (
            "frame,id,x1,y1,x2,y2,class_id,class_name\n3,7,1,2,3,4,0,a\n4,7,1,2,3,4,0,b",
            "line 3: this class has another",
        ),
        ('frame,id,x1,y1,x2,y2,note\n3,7,1,2,3,4,"open\n4,7,1,2,3,4,x', "line 2: a quote is not closed"),
        ('3,7,980,2,3,4\n4,7,"1,020",2,3,4', "line 2: 1,020 is ambiguous"),
        ("frame,id,cx_norm,cy_norm,w_norm,h_norm\n3,7,.5,.5,.1,.1", "--size gives it"),
        ("video,frame,id,x,y,w,h\nday/a.mp4,3,7,1,2,3,4\nnight/a.mp4,4,7,1,2,3,4", "have one name"),
        ("0 0.5 0.5 0.1 0.1 0.9", "one file of YOLO labels"),
    ],
)
def test_what_is_unclear_is_refused(text, message):
    with pytest.raises(InputError, match=r"^a\.csv") as refusal:
        read(text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("names", "cells", "expected"),
    [
        ("class", ("0", "2"), [0, 2]),
        ("label", ("car", '"Straße, 2"'), ["car", "Straße, 2"]),
        ("class", ("v\xe9lo", "ve\u0301lo"), ["vélo", "vélo"]),
        ("name,class", ("car,2", "bus,5"), ["car", "bus"]),
        ("class_id,label", ("2,#1 car", "2,#2 car"), [2, 2]),
        ("name", ("Ann", "Bob"), [-1, -1]),
    ],
)
def test_classes_are_numbers_or_names(names, cells, expected):
    first, second = cells
    assert classes(read(f"frame,id,x,y,w,h,{names}\n1,1,1,2,3,4,{first}\n1,2,1,2,3,4,{second}")) == expected


@pytest.mark.parametrize(
    ("name", "cells", "ignored"),
    [
        ("conf", (0, 0.9), [True, False]),
        ("flag", (1, 0), [False, True]),
        ("class", (0, 1), [False, False]),
        ("ignore", (1, 1), [False, False]),
        ("note,ignore", ("x,True", "x,False"), [True, False]),
    ],
)
def test_which_truth_is_ignored(name, cells, ignored):
    first, second = cells
    text = f"frame,id,x,y,w,h,{name}\n1,1,1,2,3,4,{first}\n1,2,1,2,3,4,{second}"
    assert read(text, "truth").ignored.tolist() == ignored


@pytest.mark.parametrize("names", ["frame,id,x,y,w,h,ignore", "id,frame,x,y,w,h,score"])
def test_truth_whose_marks_may_mean_either_is_refused(names):
    with pytest.raises(InputError, match="Call the column flag"):
        read(f"{names}\n1,1,1,2,3,4,0\n1,2,1,2,3,4,1\n2,2,1,2,3,4,0.5", "truth")


def test_a_crowd_is_a_region():
    truth = read("frame,id,x,y,w,h,iscrowd\n1,1,1,2,3,4,0\n1,2,10,20,30,40,1", "truth")
    assert truth.ignored.tolist() == [False, True]
    assert truth.regions.box.tolist() == [BOX]


def test_a_column_that_may_be_the_score_is_not_passed_over_in_silence(caplog):
    assert not read("frame,x1,y1,x2,y2,quality\n1,1,2,3,4,0.5", "detections").has_scores
    assert "did not read the column 'quality'" in caplog.text


@pytest.mark.parametrize("ids", [("car_1", "car_2"), (10**25, 10**25 + 1)])
def test_words_and_huge_numbers_are_ids(ids):
    first, second = ids
    text = f"frame,id,x,y,w,h\n1,{first},1,2,3,4\n1,{second},1,2,3,4\n2,{first},1,2,3,4\n2,,1,2,3,4"
    one, other, again, missing = read(text).rows.identity
    assert one == again != other
    assert missing == -1 < min(one, other)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("3,7,10,20,40,60,0.5", "frame,id,x1,y1,x2,y2,score"),
        ("a b,x,y,z,0.5,7,3,25,40,30,40", "-,-,-,-,score,id,frame,cx,cy,w,h"),
        ("3 7 0.25 0.2 0.3 0.2 0.5", "frame,id,cx,cy,w,h,score,fractions"),
        ("Bild,Nr,links,oben,Breite,Höhe,Güte\n3,7,10,20,30,40,0.5", "frame,id,left,top,w,h,score"),
        ("frame,id,x,y,w,h,conf\n3,7,25,40,30,40,0.5", "frame,id,cx,cy,w,h,score"),
        ("frame,id,x1,y1,x2,y2,conf\n3,7,10,20,40,60,0.5", "frame,id,cx,cy,w,h,score"),
    ],
)
def test_the_option_names_the_columns_unless_a_header_is_clear(text, columns):
    annotations = read(text, columns=columns, size=(100, 200))
    rows = annotations.rows
    np.testing.assert_allclose(np.column_stack([rows.frame, rows.identity, rows.box, rows.score]), [[3, 7, *BOX, 0.5]])
    assert annotations.states_boxes


@pytest.mark.parametrize("columns", ["frame,id,x1,y1,x2,y3", "id,x1,y1,x2,y2", "frame,frame,x,y,w,h", "frame,id,x,y"])
def test_wrong_names_in_the_option_are_refused(columns):
    with pytest.raises(InputError, match=f"^--columns {columns}: "):
        read("3,7,10,20,40,60", columns=columns)


def test_names_in_mot_order_leave_flag_and_class_as_they_are():
    row = "3,7,10,20,40,60,0,2,1"
    for truth in (read(row, "truth", "frame,id,x1,y1,x2,y2"), read(f"frame,id,x1,y1,x2,y2\n{row}", "truth")):
        assert (truth.rows.box.tolist(), truth.ignored.tolist(), classes(truth)) == ([BOX], [True], [2])
    truth = read(row, "truth", "frame,id,x1,y1,x2,y2,-,-")
    assert (truth.ignored.tolist(), classes(truth)) == ([False], [-1])


def test_a_header_does_not_change_the_digest_of_mot_truth():
    rows = "1,1,10,20,30,40,1,1,0.5\n1,2,10,20,30,40,0,7,1"
    with_header = read(f"frame,id,left,top,width,height,flag,class,visibility\n{rows}", "truth")
    assert with_header.rows.digest() == read(rows, "truth").rows.digest()


@pytest.mark.parametrize("as_json", [False, True])
def test_one_table_holds_several_videos(as_json):
    names = ["video", "frame", "id", "x", "y", "w", "h"]
    rows = [["in/a.mp4", 1, 1, *BOX], ["b", 5, 1, *BOX], ["in/a.mp4", 2, 1, *BOX]]
    text = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    if as_json:
        text = json.dumps([dict(zip(names, row, strict=True)) for row in rows])
    annotations = read(text)
    assert annotations.rows.frame.tolist() == [1, 2]
    assert annotations.place(1) == ("a.csv, record 3" if as_json else "a.csv, line 4")
    assert sequences_in(Path("a.csv")) == ["a", "b"]
    with pytest.raises(InputError, match="has no sequence c, but a, b"):
        read(text, sequence="c")


def test_old_cvat_has_words_in_column_8_but_a_file_name_is_no_class():
    assert classes(read("1,0,1,2,3,4,1,traffic light,1\n1,1,1,2,3,4,1,car,1", "truth")) == ["traffic light", "car"]
    assert classes(read("1,-1,1,2,3,4,0.9,img/000001.jpg", "detections")) == [-1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "\ufeffperson\r\nsmall car\r\n\r\n"),
        ("dataset_meta.json", '{"labels": ["person", "small car"]}'),
        ("dataset_meta.json", '{"label_map": {"1": "small car", "0": "person"}}'),
    ],
)
def test_labels_beside_the_truth_name_its_classes(name, text):
    Path(name).write_text(text, newline="")
    assert read("1,1,1,2,3,4,1,2,1", "truth").class_names == {1: "person", 2: "small car"}
    assert not read("1,-1,1,2,3,4,0.9,2,1", "detections").class_names
    with pytest.raises(InputError, match=f"line 2: there is no class 3 in {name}"):
        read("1,1,1,2,3,4,1,2,1\n1,2,1,2,3,4,1,3,1", "truth")


def test_reading_does_not_import_pandas():
    paths = [str(write(f"file{number}", ROWS)) for number, write in enumerate(table_files.WRITERS.values())]
    program = f"""
import pathlib, sys
from tracktune.datasets.readers import annotations, reading
for path in {paths}:
    request = annotations.Request(purpose=annotations.Purpose.RESULTS, sequence="a", size=(9, 9))
    reading.read_annotations(pathlib.Path(path), request)
sys.exit("pandas" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True)
