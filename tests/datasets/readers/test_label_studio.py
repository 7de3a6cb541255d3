import re
from pathlib import Path

import pytest

from tests.datasets.readers.documents import boxes, labels, read
from tests.support.document_files import write_json
from tracktune.core.errors import InputError
from tracktune.datasets.readers.annotations import Purpose
from tracktune.datasets.readers.reading import sequences_in

SIZE = (200, 100)


def keyframe(frame, x=10, enabled=False, **more):
    return {"frame": frame, "enabled": enabled, "x": x, "y": 20, "width": 15, "height": 40} | more


def annotation(*keyframes, length=9, **more):
    value = {"sequence": keyframes, "labels": ["car"], "framesCount": length}
    return {"result": [{"type": "videorectangle", "value": value}], **more}


def task(*annotations, url="a.mp4", **more):
    return {"data": {"clip": url}, "annotations": annotations, **more}


def export(*tasks):
    return write_json(Path("a.json"), tasks)


def lefts(path, **request):
    return {frame: left for frame, left, *_ in boxes(read(path, size=SIZE, **request))}


def test_a_keyframe_always_has_a_box_and_reaches_on_only_if_enabled():
    keyframes = [keyframe(8, x=40, enabled=True), keyframe(2, x=0, enabled=True), keyframe(4, x=10), keyframe(6, x=30)]
    assert lefts(export(task(annotation(*keyframes)))) == {2: 0, 3: 10, 4: 20, 6: 60, 8: 80, 9: 80}


def test_the_size_is_the_files_or_else_the_users():
    labelled = annotation(keyframe(1))
    assert boxes(read(export(task(labelled)), size=SIZE)) == [[1, 20, 20, 30, 40]]
    with pytest.raises(InputError, match="--size"):
        read(export(task(labelled)))
    labelled["result"][0] |= {"original_width": 400, "original_height": 200}
    assert boxes(read(export(task(labelled)), size=SIZE)) == [[1, 40, 40, 60, 80]]


def test_a_box_turns_about_its_top_left_corner():
    assert boxes(read(export(task(annotation(keyframe(1, rotation=90)))), size=SIZE)) == [[1, -20, 20, 40, 30]]


def test_frames_counted_at_another_rate_than_the_videos_are_refused(caplog):
    path = export(task(annotation(keyframe(48, time=2.0), length=48)))
    assert read(path, size=SIZE, rate=23.976).rows.frame.tolist() == [48]
    with pytest.raises(InputError, match=r'frame rate of 24, but the video has 30.*frameRate="30"'):
        read(path, size=SIZE, rate=30)
    assert not caplog.text
    assert read(path, size=SIZE).rate == 24
    assert "default of 24" in caplog.text


def test_of_several_annotations_one_is_read(caplog):
    old = annotation(keyframe(1), updated_at="2024-01-01")
    new = annotation(keyframe(2), updated_at="2024-02-01")
    cancelled = annotation(keyframe(3), updated_at="2024-03-01", was_cancelled=True)
    assert list(lefts(export(task(old, new, cancelled)))) == [2]
    assert "2 annotations; the one at [0].annotations[1].result is read" in caplog.text
    assert list(lefts(export(task(old | {"ground_truth": True}, new)))) == [1]


def test_predictions_are_results_and_never_truth():
    predictions = [annotation(keyframe(2, score=0.5))]
    path = export(
        task(annotation(keyframe(1)), predictions=predictions),
        task(url="b.mp4", predictions=predictions),
        task(annotation(keyframe(1)), url="c.mp4", predictions=[17]),
    )
    assert sequences_in(path) == ["a", "c"]
    assert list(lefts(path)) == [1]
    assert read(path, purpose=Purpose.RESULTS, size=SIZE).rows.score.tolist() == [0.5]
    with pytest.raises(InputError, match="the task of b has no annotation"):
        lefts(path, sequence="b")
    with pytest.raises(InputError, match="the task of c has no prediction"):
        lefts(path, sequence="c", purpose=Purpose.RESULTS)


def test_records_of_one_task_in_json_min_are_its_annotations():
    def record(frame):
        value = annotation(keyframe(frame))["result"][0]["value"]
        return {"id": 1, "video": "a.mp4", "objects": [value], "updated_at": f"2024-0{frame}-01"}

    path = export({"id": 2, "video": "b.mp4", "annotator": "", "annotation_id": ""}, record(1), record(2))
    assert sequences_in(path) == ["a"]
    assert list(lefts(path)) == [2]


def test_a_sequence_is_named_after_the_file_in_its_url():
    urls = [
        "/data/upload/3/0a1b2c3d-gate.mp4",
        "/data/local-files/?d=clips%5Cmain%20road.MOV",
        "https://storage.invalid/20240101-yard.webm?signature=a/b",
        "s3://bucket/other/gate.mp4",
    ]
    path = export(*(task(annotation(keyframe(1)), url=url) for url in urls))
    assert sequences_in(path) == ["gate", "main road", "20240101-yard", "gate-2"]


REFUSALS = {
    "at [0].annotations[0].result[0].value.sequence[0].x: expected a number, got text": annotation(keyframe(1, x="")),
    "sequence[0].frame: expected a whole number >= 1": annotation(keyframe(0)),
    "framesCount: expected a whole number <= 5000000": annotation(keyframe(1), length=10**12),
    "sequence[0]: the box is past 10,000,000 pixels": annotation(keyframe(1, x=9e6)),
    "no region is a videorectangle": {"result": [{"type": "rectanglelabels", "value": {"x": 1}}]},
    "has keyframes, but its type is ''": {"result": [{"value": {"sequence": [keyframe(1)]}}]},
    "has no key sequence": {"result": [{"type": "videorectangle", "value": {}}]},
    "no annotation that was submitted and not cancelled": annotation(keyframe(1), was_cancelled=True),
    "keyframes stand for 5,000,000,000 boxes": {
        "result": annotation(keyframe(1, enabled=True), length=5_000_000)["result"] * 1000
    },
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_refused_with_its_place_and_cause(message):
    with pytest.raises(InputError, match=f"^a.json.*{re.escape(message)}"):
        read(export(task(REFUSALS[message])), size=SIZE)


def test_real_files_are_read(real_data):
    truth = read(real_data / "samples/label-studio-task.json", rate=30)
    assert labels(truth) == ["person"] * 5 + ["car"] * 5
    assert truth.rows.box[0] == pytest.approx([100, 150, 50, 120], abs=1e-3)

    path = real_data / "samples/label-studio-predictions.json"
    results = read(path, purpose=Purpose.RESULTS, size=SIZE)
    assert len(results.rows) == path.read_text().count('"frame":')
    assert results.rows.score[0] == 0.9176380038261414
    assert (results.length, results.rate) == (35, 29.97)
