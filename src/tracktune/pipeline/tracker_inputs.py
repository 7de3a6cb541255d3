"""Compares what a tracker reads beside its detections with what the data has: frames, their size, a second set."""

import logging
from collections.abc import Iterable

from tracktune.core.errors import InputError, listing
from tracktune.core.sequence import Sequence
from tracktune.trackers.base import Tracker

log = logging.getLogger(__name__)


def require_frames(tracker: Tracker, sequences: Iterable[Sequence]) -> None:
    """Refuse sequences that lack frames, and name the setting with which the tracker needs none, if it has one."""
    try:
        for sequence in sequences:
            sequence.pixels()
    except InputError as error:
        raise lack_of_frames(tracker, str(error)) from None


def lack_of_frames(tracker: Tracker, message: str) -> InputError:
    """The error with this message, and with the setting that needs no frames if the tracker has one."""
    setting = ", ".join(f"{name}: {value}" for name, value in tracker.without_frames.items())
    return InputError(f"{message} Or set `{setting}`, which needs no frames." if setting else message)


def unknown_size_remark(sequences: Iterable[Sequence]) -> str | None:
    """What to tell the user of a tracker that `uses_image_size`; None if every sequence's size is known."""
    names = dict.fromkeys(sequence.name for sequence in sequences if not sequence.size and not sequence.frames)
    if not names:
        return None
    return (
        f"The image size of {listing(names, limit=3)} is not known, so boxes are not clipped at the right and the "
        "bottom, as they will be when deployed. Give it, as in --size 1920x1080 or size=(1920, 1080)."
    )


def unread_second_set_remark(trackers: Iterable[Tracker], sequences: Iterable[Sequence]) -> str | None:
    """What to tell a user who gave second detections that none of these trackers reads; else None."""
    is_given = any(sequence.second_detections is not None for sequence in sequences)
    if not is_given or any(tracker.uses_second_detections for tracker in trackers):
        return None
    return "The second detections are not used, since no chosen tracker reads them."


def warn_of(*remarks: str | None) -> None:
    """Log those of the remarks that were made."""
    for remark in remarks:
        if remark:
            log.warning("%s", remark)
