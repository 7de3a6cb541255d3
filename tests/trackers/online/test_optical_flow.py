"""Camera motion, on frames that were made by warping one picture."""

import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

import tracktune
from tests.support import street_film
from tracktune import InputError
from tracktune.core.cache import Cache, store_cache
from tracktune.core.frames import ImageFolder
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.online import optical_flow
from tracktune.trackers.online.optical_flow import OpticalFlow, camera_warps

LENGTH = 6
STILL = np.eye(2, 3)


@pytest.fixture
def views():
    """Of the frames in frames/."""
    random = np.random.default_rng(0)
    views = street_film.camera_path(random, LENGTH)
    street_film.write_frames("frames", random, views)
    return views


@pytest.fixture
def measured(monkeypatch):
    """The folders whose frames were measured, in a process that remembers none yet."""
    folders = []
    measure = optical_flow._measure

    def counting(frames, length):
        folders.append(frames.path.name)
        return measure(frames, length)

    monkeypatch.setattr(optical_flow, "_measure", counting)
    monkeypatch.setattr(optical_flow, "_remembered", {})
    return folders


def warps_of(folder, cache, **changes):
    sequence = Sequence("a", "a", "default", Rules("boxes"), LENGTH, Rows.empty(), frames=ImageFolder(Path(folder)))
    return camera_warps(SequenceCache(replace(sequence, **changes), cache))


def test_a_warp_takes_a_point_of_the_street_from_one_frame_to_the_next(views):
    warps = warps_of("frames", Cache())
    np.testing.assert_array_equal(warps[0], STILL)
    for point in ((60, 50, 1), (250, 150, 1)):
        seen = views @ point
        assert np.abs(np.diff(seen, axis=0)).max() > 1
        for frame in range(1, LENGTH):
            np.testing.assert_allclose(warps[frame] @ (*seen[frame - 1], 1), seen[frame], atol=0.2)


@pytest.mark.parametrize("shape", [(192, 320, 3), (1, 1, 3), (2, 3, 3)])
def test_without_corners_the_camera_stands_still(shape):
    flow = OpticalFlow()
    for _ in range(2):
        np.testing.assert_array_equal(flow.warp(np.zeros(shape, np.uint8)), STILL)


def test_a_frame_of_another_size_or_kind_is_refused(views):
    cv2.imwrite("frames/000004.png", np.zeros((50, 60, 3), np.uint8))
    with pytest.raises(InputError, match="frames, frame 4: This frame is 60x50, but those before it are 320x192"):
        warps_of("frames", Cache())
    with pytest.raises(InputError, match="float64 of shape"):
        OpticalFlow().warp(np.zeros((50, 60, 3)))


def test_a_video_is_measured_once_whatever_its_name_and_detector(views, measured):
    shutil.copytree("frames", "copy")
    first = warps_of("frames", Cache())
    np.testing.assert_array_equal(warps_of("copy", store_cache("store"), detector="other"), first)
    optical_flow._remembered.clear()  # as in another process
    np.testing.assert_array_equal(warps_of("frames", store_cache("store")), first)
    assert measured == ["frames"]

    shutil.copy("copy/000001.png", "copy/000003.png")
    assert not np.array_equal(warps_of("copy", store_cache("store")), first)
    assert measured == ["frames", "copy"]


def test_the_store_counts_and_clears_the_warps(views):
    warps_of("frames", store_cache("store"))
    assert tracktune.list_store("store").cache_size > LENGTH * STILL.nbytes
    tracktune.clean_store("store")
    assert not list(Path("store/cache").iterdir())
