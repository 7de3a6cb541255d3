"""Finds a sequence's frames, as a folder of images or as a video."""

from pathlib import Path

from tracktune.core.errors import InputError
from tracktune.core.frames import IMAGE_SUFFIXES, Frames, ImageFolder
from tracktune.core.video import VIDEO_SUFFIXES, Video


def open_frames(path: Path) -> Frames:
    """The frames that the user named: a folder's images, or a file as a video."""
    if not path.exists():
        raise InputError(f"{path}: no such folder of frames or video.")
    return ImageFolder(path) if path.is_dir() else Video(path)


def find_frames(*places: Path) -> Frames | None:
    """The first place that is a folder with images, or that is a video but for its suffix."""
    for place in places:
        if place.is_dir() and any(path.suffix.lower() in IMAGE_SUFFIXES for path in place.iterdir()):
            return ImageFolder(place)
        for suffix in VIDEO_SUFFIXES:
            video = place.with_name(place.name + suffix)
            if video.is_file():
                return Video(video)
    return None
