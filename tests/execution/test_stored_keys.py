"""Stored counts are not used again when what a tracker takes from the frames has changed."""

from pathlib import Path

import cv2
import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import figures_of, table_rows

LENGTH = 40


def write_video(path, size, rate):
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"MJPG"), rate, size)
    for _ in range(LENGTH):
        writer.write(np.zeros((size[1], size[0], 3), np.uint8))
    writer.release()
    return Path(path).absolute()


@pytest.mark.parametrize(
    ("tracker", "space", "size", "rate"),
    [
        ("iou", {"th_l": 0.1, "th_h": 0.9, "y_l": 0}, (320, 400), 30),
        ("ultralytics-bytetrack", {"track_buffer": 30}, (400, 300), 30),
        ("bytetrack", {"lost_track_buffer": 10}, (320, 200), 2),
    ],
)
def test_a_video_of_another_size_or_rate_gives_what_an_empty_store_gives(unlogged, tracker, space, size, rate):
    data = scenes.write_streets("data", count=1, length=LENGTH)
    (data / "street0/seqinfo.ini").unlink()

    def search(video, store):
        spec = scenes.write_spec(data, space, tracker, dataset={"path": "data", "frames": str(video)})
        (row,) = table_rows(tracktune.run_search(spec, workers=0, store=store))
        return figures_of(row)

    first = search(write_video("first.avi", (320, 200), 30), "shared")
    video = write_video("second.avi", size, rate)
    expected = search(video, "empty")
    assert expected != first
    assert search(video, "shared") == expected
