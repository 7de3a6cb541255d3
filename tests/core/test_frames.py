"""Checking frames before a search."""

from pathlib import Path
from unittest import mock

import cv2
import numpy as np
import pytest

from tracktune.core import frames
from tracktune.core.cache import Cache
from tracktune.core.errors import InputError
from tracktune.core.frame_sources import open_frames


@pytest.fixture
def folder():
    Path("images").mkdir()
    for number in (1, 2):
        cv2.imwrite(f"images/{number}.png", np.zeros((16, 24, 3), np.uint8))
    return Path("images")


def test_without_a_cache_frames_are_checked_but_not_hashed(folder):
    with mock.patch.object(frames, "digest_files") as digest_files:
        open_frames(folder).verify(2, (24, 16), Cache())
        with pytest.raises(InputError, match="has frames of 24x16, but its sequence is 48x32"):
            open_frames(folder).verify(2, (48, 32), Cache())
    digest_files.assert_not_called()


def test_a_pass_is_remembered_until_a_frame_changes(folder):
    cache = Cache(Path("cache"))
    open_frames(folder).verify(2, (24, 16), cache)
    with mock.patch.object(cv2, "imread") as imread:
        open_frames(folder).verify(2, (24, 16), cache)
    imread.assert_not_called()

    (folder / "2.png").write_text("no image")
    with pytest.raises(InputError, match=r"2\.png: this image cannot be read"):
        open_frames(folder).verify(2, (24, 16), cache)
