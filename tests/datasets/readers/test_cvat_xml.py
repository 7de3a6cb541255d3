import re
from pathlib import Path

import pytest

from tests.datasets.readers.documents import boxes, labels, read
from tracktune.core.errors import InputError
from tracktune.datasets.readers.reading import sequences_in


def box(frame, left=10, outside=0, keyframe=1, more=""):
    corners = f'xtl="{left}" ytl="20" xbr="{left + 30}" ybr="60"'
    return f'<box frame="{frame}" outside="{outside}" keyframe="{keyframe}" {corners} {more}/>\n'


def track(*shapes, number=0, more=""):
    return f'<track id="{number}" label="car" {more}>\n{"".join(shapes)}</track>\n'


def task(stop, start=0, step=1, tag="task", more=""):
    frames = f"<start_frame>{start}</start_frame><stop_frame>{stop}</stop_frame>"
    return f"<{tag}>{frames}<frame_filter>step={step}</frame_filter>{more}</{tag}>"


def document(meta, *tracks):
    return f"<annotations><meta>{meta}</meta>\n{''.join(tracks)}</annotations>"


def export(meta, *tracks):
    path = Path("a.xml")
    path.write_text(document(meta, *tracks))
    return path


def lefts(annotations):
    return {frame: left for frame, left, *_ in boxes(annotations)}


def test_an_outside_box_is_dropped_and_an_occluded_one_kept():
    shapes = [box(0), box(1, keyframe=0, more='occluded="1"'), box(2, outside=1), box(4, left=50)]
    truth = read(export(task(stop=4), track(*shapes)))
    assert boxes(truth) == [[1, 10, 20, 30, 40], [2, 10, 20, 30, 40], [5, 50, 20, 30, 40]]
    assert truth.place(2) == "a.xml, line 6"


def test_keyframes_are_joined_also_to_an_outside_one_and_the_last_is_held():
    shapes = [box(6, left=90), box(0, left=0), box(2, left=20), box(4, left=60, outside=1)]
    assert lefts(read(export(task(stop=7), track(*shapes)))) == {1: 0, 2: 10, 3: 20, 4: 40, 7: 90, 8: 90}


def test_a_job_is_labelled_only_on_its_steps():
    size = "<original_size><width>640</width><height>480</height></original_size>"
    truth = read(export(task(start=10, stop=20, step=3, tag="job") + size, track(box(10, left=0), box(16, left=20))))
    assert lefts(truth) == {11: 0, 14: 10, 17: 20, 20: 20}
    assert truth.labelled.tolist() == [11, 14, 17, 20]
    assert truth.size == (640, 480)


@pytest.mark.parametrize("keyframe", [0, 1])
def test_a_deleted_frame_stays_empty(keyframe, caplog):
    shapes = [box(frame, keyframe=keyframe) for frame in (0, 1, 3, 4, 5)]
    assert list(lefts(read(export(task(stop=5), track(*shapes))))) == [1, 2, 4, 5, 6]
    assert "frames that have no box (1)" in caplog.text


def test_a_lone_shape_near_the_end_is_not_held():
    assert list(lefts(read(export(task(stop=9), track(box(8)))))) == [9]


def test_a_rotated_box_becomes_the_upright_one_around_it():
    assert boxes(read(export(task(stop=0), track(box(0, more='rotation="90"'))))) == [[1, 5, 25, 40, 30]]


def test_a_box_turns_the_shorter_way_round():
    shapes = [box(0, more='rotation="315"'), box(4, more='rotation="135"', outside=1)]
    assert boxes(read(export(task(stop=4), track(*shapes))))[1] == [2, 5, 25, 40, 30]
    shapes = [box(0, more='rotation="280"'), box(4, more='rotation="80"', outside=1)]
    assert boxes(read(export(task(stop=4), track(*shapes))))[1][3] == pytest.approx(48.693, abs=1e-3)  # at 320 degrees


def test_other_shapes_are_left_out_with_a_count(caplog):
    truth = read(export(task(stop=0), track(box(0)), track('<polygon frame="0"/>', number=1)))
    assert labels(truth) == ["car"]
    assert "1 <polygon>" in caplog.text


@pytest.mark.parametrize("offset", [0, 5])
def test_a_project_is_split_by_task_whether_or_not_its_frames_run_on(offset):
    first = task(stop=4, more="<id>7</id><name>a.mp4</name>")
    second = task(stop=2, more="<id>9</id><name>Monday</name><source>b.mp4</source>")
    path = export(
        f"<project><tasks>{first}{second}</tasks></project>",
        track(box(4), more='task_id="7"'),
        track(box(offset + 2, left=70), number=1, more='task_id="9"'),
    )
    assert sequences_in(path) == ["a", "Monday"]
    assert lefts(read(path, "a")) == {5: 10}
    assert lefts(read(path, "Monday")) == lefts(read(path, "b")) == {3: 70}
    with pytest.raises(InputError, match="has no sequence c, but a, Monday"):
        read(path, "c")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "windows-1252", "iso-8859-1"])
def test_the_declared_encoding_is_followed(encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n' + document(task(stop=0), track(box(0)))
    Path("a.xml").write_text(text.replace("car", "vélo"), encoding=encoding, newline="\r\n")
    assert labels(read(Path("a.xml"))) == ["vélo"]


def with_tracks(*tracks):
    return document(task(stop=9), *tracks)


REFUSALS = {
    'line 2: this is "CVAT for images"': with_tracks('<image id="0"/>'),
    "UA-DETRAC's XML": "<sequence/>",
    "no format that is read: it is Pascal VOC": "<annotation/>",
    "no format that is read: it is XML with the root 'html'": "<html/>",
    "no boxes, only 1 <mask>": with_tracks(track("<mask/>")),
    "line 1: the file has a <!DOCTYPE>": '<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><annotations>&b;',
    "line 2: the file has a <!DOCTYPE>": '\n<!DOCTYPE a [<!ENTITY a SYSTEM "other.txt">]><annotations>&a;',
    "line 3: not valid XML (the file ends too soon)": with_tracks(track(box(0)))[:-30],
    "the encoding that the file declares": '<?xml version="1.0" encoding="nonsense"?><annotations/>',
    "nested more than 64 deep": "<annotations><meta>" + "<a>" * 1000,
    "line 3: a number is NaN or infinite": with_tracks(track(box(0, left=float("nan")))),
    "line 3: the box is past 10,000,000 pixels": with_tracks(track(box(0, left=1e300))),
    "line 3: frame of <box> is 'x', not a number": with_tracks(track(box("x"))),
    "line 3: the frame is not a whole number": with_tracks(track(box(1.5))),
    "line 3: the frame number is past the limit": with_tracks(track(box(10**30))),
    "line 3: <box> has no attribute xtl": with_tracks(track('<box frame="0"/>')),
    'line 3: outside must be "0" or "1"': with_tracks(track(box(0, outside=2))),
    "line 3: the frame of this <box> is not among": with_tracks(track(box(10))),
    "line 2: id of <track> is 'x'": with_tracks(track(box(0), number="x")),
    "line 2: this <box> is not directly in a <track>": with_tracks(box(0)),
    "this project has no tasks": document("<project/>"),
    "stop_frame in <meta> is '1e99'": document(task(stop="1e99")),
    "keyframes stand for 4,000,001,000 boxes": document(task(stop=4_000_000), *[track(box(0))] * 1000),
    "this frame has 10,001 rows": with_tracks(*[track(box(9))] * 10_001),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_refused_with_its_place_and_cause(message):
    Path("a.xml").write_text(REFUSALS[message])
    with pytest.raises(InputError, match=f"^a.xml.*{re.escape(message)}"):
        read(Path("a.xml"))


def test_real_exports_are_read(real_data):
    stepped = read(real_data / "samples/cvat-video.xml")
    assert boxes(stepped) == [[11, 3, 4, 7, 1]]
    assert stepped.labelled.tolist() == [11, 14, 17, 20]
    assert list(stepped.class_names.values()) == ["klhg", "z U k", "II"]
    assert labels(read(real_data / "samples/cvat-video-keyframes.xml")) == ["person"] * 5 + ["car"] * 4
