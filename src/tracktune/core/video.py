"""Frames from a video file.

Many headers state a wrong frame count or rate, or none, so both are taken from the stream itself, with PyAV.
"""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from tracktune.core.arrays import FloatArray, Image
from tracktune.core.cache import Cache
from tracktune.core.errors import InputError
from tracktune.core.files import user_cache
from tracktune.core.frames import Frames, Reader, forget_before

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream

    Packets = Iterator[Packet[VideoStream]]

VIDEO_SUFFIXES = (
    *(".mp4", ".avi", ".mov", ".mkv", ".webm", ".m4v", ".mpg", ".mpeg"),
    *(".ts", ".mts", ".m2ts", ".vob", ".wmv", ".flv"),
)
DAMAGED_VIDEO = "The file may be cut short or damaged. Replace it with a sound copy, or re-encode it."
TRIAL_PACKETS = 16
"""So many packets are decoded to see whether each holds one frame."""
LONGEST_PAUSE_SECONDS = 10.0
"""A longer step between two frames is a jump of the clock, as where recordings were joined."""


class Timing(NamedTuple):
    """How many frames a video shows, and how many of them in a second."""

    frames: int
    rate: float | None


class Video(Frames):
    """One video file, with the frames that a player would show."""

    @property
    def files(self) -> list[Path]:
        return [self.path]

    @property
    def count(self) -> int:
        return self._timing.frames

    @property
    def rate(self) -> float | None:
        """Frames per second; the mean, if the rate varies."""
        return self._timing.rate

    @cached_property
    def _timing(self) -> Timing:
        import av

        try:
            with _open_stream(self.path) as (stream, _):
                stated_rate = float(stream.guessed_rate or 0) or None
            times = _packet_times(self.path) if _has_a_frame_in_each_packet(self.path) else self._decoded_times()
        except (av.FFmpegError, _NoVideoStream):
            return Timing(frames=0, rate=None)
        return Timing(frames=len(times), rate=_rate(times, stated_rate))

    def _decoded_times(self) -> FloatArray:
        """(frames,) in seconds. This takes a full decode, so it is remembered for the file's content."""
        cache = Cache(user_cache() / "videos")
        key = f"frame-times-{self.digest}"
        if saved := cache.load(key):
            return saved["times"]
        with _open_stream(self.path) as (stream, packets):
            stream.thread_type = "AUTO"
            whole_packets = (packet for packet in packets if not packet.is_corrupt)
            times = _in_seconds([frame.pts for frame in _decode(stream, whole_packets)], stream)
        cache.save(key, times=times)
        return times

    def require(self, length: int) -> None:
        if not self.count:
            raise InputError(f"{self.path}: this video cannot be opened. {DAMAGED_VIDEO}")
        if self.count < length:
            raise InputError(
                f"{self.path} has {self.count} of the sequence's {length} frames. It may be cut short. "
                "Replace it with a whole copy, or name the right video with --frames."
            )

    def reader(self, history: int = 0) -> Reader:
        import cv2

        capture = cv2.VideoCapture(str(self.path))
        held: dict[int, Image] = {}
        position = 0

        def read(index: int) -> Image:
            # Seeking is not exact in most codecs, so the video is only ever read forwards.
            nonlocal position
            while position <= index:
                # The decoder would make up the rest of a frame that the file has only part of.
                if position >= self.count or not capture.grab():
                    raise InputError(f"{self.path}: frame {position + 1} cannot be read. {DAMAGED_VIDEO}")
                if position >= index - history:
                    forget_before(index - history, held)
                    held[position] = cast(Image, capture.retrieve()[1])
                position += 1
            return held[index]

        return read

    def _decode_all(self, length: int) -> None:
        self.reader()(length - 1)


class _NoVideoStream(Exception):
    pass


@contextmanager
def _open_stream(path: Path) -> Iterator[tuple["VideoStream", "Packets"]]:
    """The first video stream, which is the one that OpenCV reads, and its packets that are not empty."""
    import av

    with av.open(str(path), metadata_errors="ignore") as container:
        if not container.streams.video or container.streams.video[0].codec_context is None:
            raise _NoVideoStream
        stream = container.streams.video[0]
        yield stream, (packet for packet in container.demux(stream) if packet.size)


def _decode(stream: "VideoStream", packets: "Packets") -> Iterator["VideoFrame"]:
    import av

    for packet in itertools.chain(packets, [None]):  # None asks for the frames that the decoder holds back
        try:
            yield from stream.codec_context.decode(packet)
        except av.InvalidDataError:  # such as a packet before the first key frame
            continue


def _has_a_frame_in_each_packet(path: Path) -> bool:
    """Not so if a stream begins between key frames, codes its fields apart, or has frames that are never shown."""
    with _open_stream(path) as (stream, packets):
        trial = []
        shown = 0
        for packet in packets:
            trial.append(packet)
            if not packet.is_discard:
                shown += 1
            if shown == TRIAL_PACKETS:
                break
        return sum(1 for _ in _decode(stream, iter(trial))) == shown


def _packet_times(path: Path) -> FloatArray:
    """(frames,) in seconds, without decoding. A trimmed MP4 keeps packets that are marked as not to be shown."""
    with _open_stream(path) as (stream, packets):
        stamps = []
        ends_in_mid_frame = False
        for packet in packets:
            if not packet.is_discard:
                stamps.append(packet.pts)
                ends_in_mid_frame = packet.is_corrupt
        return _in_seconds(stamps[:-1] if ends_in_mid_frame else stamps, stream)


def _in_seconds(stamps: list[int | None], stream: "VideoStream") -> FloatArray:
    """NaN where a frame has no time stamp."""
    return np.array(stamps, np.float64) * float(stream.time_base or np.nan)


def _rate(times: FloatArray, stated: float | None) -> float | None:
    """The stated rate if the frames' times bear it out, since those are rounded. Otherwise their mean rate."""
    steps = np.diff(np.unique(times))
    steps = steps[steps <= LONGEST_PAUSE_SECONDS]
    if np.isnan(times).any() or not len(steps):
        return stated
    seconds = float(steps.sum())
    if stated and abs(seconds * stated - len(steps)) < 0.5:
        return stated
    return len(steps) / seconds
