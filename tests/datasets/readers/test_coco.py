import re
from pathlib import Path

import pytest

from tests.datasets.readers.documents import boxes, labels, read
from tests.support.document_files import write_json
from tracktune.core.errors import InputError
from tracktune.datasets.readers.annotations import Purpose
from tracktune.datasets.readers.reading import sequences_in


def image(number, frame_id, video_id=1, **more):
    return {"id": number, "video_id": video_id, "frame_id": frame_id, **more}


def box(image_id, left=10, **more):
    return {"image_id": image_id, "category_id": 1, "bbox": [left, 20, 30, 40]} | more


def coco(images, annotations, videos=({"id": 1, "name": "a"},)):
    categories = [{"id": 1, "name": "car"}]
    content = {"videos": videos, "images": images, "annotations": annotations, "categories": categories}
    return write_json(Path("truth.json"), content)


def detections(truth, results, sequence="a", name="results.json"):
    images = read(truth, sequence).images
    return read(write_json(Path(name), results), sequence, Purpose.DETECTIONS, images=images)


def test_ignored_boxes_are_marked_and_crowds_are_regions():
    marks = [{}, {"ignore": True}, {"mot_conf": 0.0}, {"iscrowd": 1}, {"iscrowd": True, "ignore": True}]
    path = coco([image(1, 0)], [box(1, left, instance_id=left, **mark) for left, mark in enumerate(marks)])
    truth = read(path)
    assert truth.rows.identity.tolist() == [0, 1, 2]
    assert truth.ignored.tolist() == [False, True, True]
    assert truth.regions.box.tolist() == [[3, 20, 30, 40]]
    assert truth.regions.frame.tolist() == [1]
    assert read(path, purpose=Purpose.RESULTS).rows.identity.tolist() == [0]


def test_bytetracks_distractors_are_left_out():
    truth = read(coco([image(1, 1)], [box(1, track_id=1, category_id=-1), box(1, 50, track_id=1)]))
    assert boxes(truth) == [[1, 50, 20, 30, 40]]
    assert truth.place(0) == "truth.json, at annotations[1]"


def test_a_half_split_of_mmtracking_keeps_the_videos_frames():
    truth = read(coco([image(1, 0, mot_frame_id=264), image(2, 1, mot_frame_id=265)], [box(2, instance_id=0)]))
    assert truth.rows.frame.tolist() == [265]
    assert truth.labelled.tolist() == [264, 265]


def test_a_half_split_of_bytetrack_is_numbered_as_its_results_are():
    images = [image(264, 1, file_name="a/img1/000264.jpg"), image(265, 2, file_name="a/img1/000265.jpg")]
    truth = read(coco(images, [box(265, track_id=1)], videos=[{"id": 1, "file_name": "a"}]))
    assert truth.rows.frame.tolist() == [2]
    assert truth.labelled is None


def test_only_the_frames_that_have_an_image_are_labelled():
    assert read(coco([image(1, 10), image(2, 5)], [box(1, instance_id=0)])).labelled.tolist() == [6, 11]


def test_ids_that_are_text_or_huge_stay_apart():
    ids = ["left", 2**64 - 1, 2**64 - 2, "left"]
    truth = read(coco([image(1, 0)], [box(1, instance_id=value) for value in ids]))
    assert truth.rows.identity.tolist() == [1, 2, 3, 1]


def test_a_videos_name_cannot_lead_out_of_a_folder():
    assert sequences_in(coco([], [], videos=[{"id": 1, "name": "../../a"}, {"id": 2, "name": ".."}])) == ["a", "video"]


REFUSALS = {
    "at annotations[0]: no image has the id 2": ([image(1, 0)], [box(2)]),
    "at images[0]: no video has the id 5": ([image(1, 0, video_id=5)], []),
    "at images[1]: an earlier image has this id too": ([image(1, 0), image(1, 1)], []),
    "at images[1]: an earlier image of this video has the same frame": ([image(1, 0), image(2, 0)], []),
    "at images[0]: there is no key frame_id": ([image(1, None)], []),
    "at images[0].frame_id: expected a whole number <= 5000000": ([image(1, 10**10)], []),
    "at annotations[0].bbox: expected a list of length 4": ([image(1, 0)], [box(1, bbox=[1, 2, 3])]),
    "at annotations[0].bbox[0]: expected a number <=": ([image(1, 0)], [box(1, 1e300)]),
    "at annotations[0].bbox[0]: expected a number >=": ([image(1, 0)], [box(1, "nan")]),
    "at annotations[0]: there is no key bbox": ([image(1, 0)], [{"image_id": 1}]),
    "This looks like detections, not truth": ([image(1, 0)], [box(1)]),
    "COCO for still images": ([{"id": 1}], [box(1)], []),
    "this frame has 10,001 rows": ([image(1, 0)], [box(1)] * 10_001),
    "nearly every box has a track_id of its own": (
        [image(frame, frame) for frame in range(1, 11)],
        [box(1 + row // 2, track_id=row) for row in range(20)],
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_refused_with_its_place_and_cause(message):
    with pytest.raises(InputError, match=f"^truth.json.*{re.escape(message)}"):
        read(coco(*REFUSALS[message]))


def test_results_need_the_truths_images():
    path = write_json(Path("results.json"), [box(1)])
    with pytest.raises(InputError, match=r"name only an image_id.*--truth"):
        read(path, purpose=Purpose.DETECTIONS)
    with pytest.raises(InputError, match="cannot be the truth"):
        read(path)
    with pytest.raises(InputError, match=r"at \[1\]: no image of the truth has the id 2"):
        detections(coco([image(1, 0)], []), [box(1), box(2)])


def test_results_follow_a_video_that_is_read_under_another_name():
    assert detections(coco([image(7, 3)], []), [box(7)], sequence="b").rows.frame.tolist() == [4]


def test_ultralytics_names_an_image_by_its_stem():
    truth = coco([image(0, 0, file_name="a/000001.jpg"), image(1, 1, file_name="a/000002.jpg")], [])
    assert detections(truth, [box(1)]).rows.frame.tolist() == [2]
    assert detections(truth, [box(1, file_name="000001.jpg")]).rows.frame.tolist() == [1]
    assert detections(truth, [box(1), box(2)]).rows.frame.tolist() == [1, 2]
    truth = coco([image(0, 4, file_name="frame_4.png")], [])
    assert detections(truth, [box("frame_4")]).rows.frame.tolist() == [5]


def test_stems_that_two_videos_share_need_a_file_for_each():
    images = [image(1, 0, file_name="a/000001.jpg"), image(2, 0, video_id=2, file_name="b/000001.jpg")]
    truth = coco(images, [], videos=[{"id": 1, "name": "a"}, {"id": 2, "name": "b"}])
    results = [box(1, file_name="000001.jpg")]
    with pytest.raises(InputError, match="one in each video"):
        detections(truth, results)
    assert detections(truth, results, sequence="b", name="b.json").rows.frame.tolist() == [1]


def test_a_real_file_is_read(real_data):
    truth = read(real_data / "samples/cocovid.json")
    assert truth.rows.frame.tolist() == [2, 3, 4, 5, 5, 6, 7]
    assert labels(truth) == ["car"] * 4 + ["person"] * 3
    assert truth.regions.frame.tolist() == [1, 1, 1]
    assert truth.size == (512, 256)
