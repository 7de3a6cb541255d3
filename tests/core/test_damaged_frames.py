"""Frames that are cut short are refused by every command that reads pixels, and sound ones are not."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tracktune import InputError
from tracktune.core.cache import Cache
from tracktune.core.content import digest
from tracktune.core.frame_sources import open_frames
from tracktune.core.frames import IMAGE_SUFFIXES
from tracktune.tools.reid.people import collect_people

SIZE = (160, 120)
LENGTH = 6
PICTURE = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)


def encoded(suffix, *options):
    return cv2.imencode(suffix, PICTURE, options)[1].tobytes()


def with_thumbnail(jpeg):
    """With a whole small JPEG, and so an end marker, in a segment of its header."""
    payload = b"JFXX\x00\x10" + cv2.imencode(".jpg", PICTURE[:8, :8])[1].tobytes()
    return jpeg[:2] + b"\xff\xe0" + (len(payload) + 2).to_bytes(2) + payload + jpeg[2:]


def turned(jpeg):
    """With EXIF data that says to turn it by 90 degrees."""
    exif = b"Exif\x00\x00" + bytes.fromhex("4d4d002a 00000008 0001 0112 0003 00000001 00060000 00000000")
    return jpeg[:2] + b"\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:]


IMAGES = {f"plain{suffix}": encoded(suffix) for suffix in IMAGE_SUFFIXES} | {
    "progressive.jpg": encoded(".jpg", cv2.IMWRITE_JPEG_PROGRESSIVE, 1),
    "thumbnail.jpg": with_thumbnail(encoded(".jpg")),
    "turned.jpg": turned(encoded(".jpg")),
    "trailer.jpg": encoded(".jpg") + b"camera's notes\x00\x00",
}


def folder_with(name, content):
    Path("images").mkdir(exist_ok=True)
    Path("images", name).write_bytes(content)
    return open_frames(Path("images"))


@pytest.mark.parametrize("name", IMAGES)
def test_a_sound_image_has_the_pixels_that_opencv_reads(name):
    frames = folder_with(name, IMAGES[name])
    frames.verify(1, None, Cache())
    assert np.array_equal(frames.reader()(0), cv2.imread(f"images/{name}"))


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_an_image_that_is_cut_short_is_refused(name, share):
    frames = folder_with(name, IMAGES[name][: int(share * len(IMAGES[name]))])
    with pytest.raises(InputError, match=f"{name}: .* cut short"):
        frames.verify(1, None, Cache())
    with pytest.raises(InputError, match=f"{name}: .* cut short"):
        frames.reader()(0)


def test_a_pass_of_the_check_that_let_cut_jpegs_through_does_not_count():
    frames = folder_with("1.jpg", encoded(".jpg")[:5000])
    cache = Cache(Path("cache"))
    cache.save(f"readable-{digest(frames.digest, 1, None)}")
    with pytest.raises(InputError, match="cut short"):
        frames.verify(1, None, cache)


def write_video(name, codec):
    video = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*codec), 25, SIZE)
    for frame in range(LENGTH):
        video.write(np.random.default_rng(frame).integers(0, 256, PICTURE.shape, np.uint8))
    video.release()
    return Path(name)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.avi", "MJPG"), ("a.avi", "XVID"), ("a.mkv", "mp4v"), ("a.mp4", "mp4v")]
)
@pytest.mark.parametrize("lost_bytes", [2000, 20_000])  # a part of the last frame, and more than it
def test_a_video_that_is_cut_short_is_refused(name, codec, lost_bytes):
    path = write_video(name, codec)
    open_frames(path).verify(LENGTH, SIZE, Cache())
    os.truncate(path, path.stat().st_size - lost_bytes)
    with pytest.raises(InputError, match="may be cut short"):
        open_frames(path).verify(LENGTH, None, Cache())
    assert "OPENCV_FFMPEG_CAPTURE_OPTIONS" not in os.environ


def test_every_command_that_reads_pixels_refuses_a_cut_frame(refused):
    data = scenes.write_mot("data", "street", scenes.crowd(0, length=12, size=SIZE, classes=(1,)))
    tracktune.track({"tracker": "iou"}, data, "results")
    images = data / "street/img1"
    images.mkdir()
    (images / "1.jpg").write_bytes(encoded(".jpg"))
    for number in range(2, 13):
        shutil.copy(images / "1.jpg", images / f"{number}.jpg")
    os.truncate(images / "5.jpg", 5000)

    message = "5.jpg: this image cannot be read"
    assert message in refused("search", scenes.write_spec(data, {"t_min": 1}, "tpm"), "--workers", 0)
    assert message in refused("track", scenes.write_config("tpm"), data, "-o", "tracked")
    assert message in refused("render", data, "results", "-o", "street.avi")
    assert not Path("street.avi").exists()
    with pytest.raises(InputError, match=message):
        collect_people([data], (16, 8), per_identity=40)  # what `reid train` does first
