"""Writes images as a video."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from tracktune.core.arrays import Image
from tracktune.core.errors import InputError

BT_601 = 6
"""FFmpeg's number for the colour matrix that we convert with. Without it, players guess another for large frames."""


class Encoder(NamedTuple):
    """One of FFmpeg's encoders, with settings that are quick and keep thin lines sharp."""

    name: str
    options: Mapping[str, str]
    pixel_format: str = "yuv420p"


H264 = Encoder("libx264", {"preset": "veryfast", "crf": "20"})
VP9 = Encoder("libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "row-mt": "1", "crf": "24", "b": "0"})
MOTION_JPEG = Encoder("mjpeg", {"qmin": "3", "qmax": "3"}, pixel_format="yuvj420p")
ENCODERS = {".mp4": (H264, VP9), ".avi": (MOTION_JPEG,), ".webm": (VP9,)}
"""For each suffix, in order of choice. An FFmpeg that was built without GPL code has no libx264."""


def write_video(path: Path, images: Iterable[Image], size: tuple[int, int], rate: float) -> None:
    """Write (height, width, 3) BGR images in the format that the path's suffix names.

    An odd width or height grows by one pixel, since the colour format that browsers play halves both.
    """
    suffix = path.suffix.lower()
    encoder = _encoder(suffix)
    width, height = size
    options = {"movflags": "+faststart"} if suffix == ".mp4" else {}  # it then plays while it loads
    with av.open(str(path.absolute()), "w", options=options) as container:
        exact_rate = Fraction(rate).limit_denominator(1001) or Fraction(1, 1001)  # 29.97 is 30000/1001
        stream = cast(av.VideoStream, container.add_stream(encoder.name, exact_rate, dict(encoder.options)))
        stream.width = width + width % 2
        stream.height = height + height % 2
        stream.pix_fmt = encoder.pixel_format
        stream.thread_type = "AUTO"
        stream.codec_context.colorspace = BT_601
        try:
            stream.codec_context.open()
        except av.FFmpegError:
            raise InputError(
                f"A {suffix} video cannot have {width}x{height} pixels at {rate:g} frames per second. "
                "Check the sequence's size and rate."
            ) from None
        for image in images:
            container.mux(stream.encode(_frame(image, encoder)))
        container.mux(stream.encode(None))


def _encoder(suffix: str) -> Encoder:
    for encoder in ENCODERS[suffix]:
        if encoder.name in av.codecs_available:
            return encoder
    raise InputError(f"This build of PyAV cannot write {suffix} videos. Try .avi, or install PyAV from PyPI.")


def _frame(image: Image, encoder: Encoder) -> av.VideoFrame:
    height, width = image.shape[:2]
    if height % 2 or width % 2:
        image = np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
    levels = ColorRange.JPEG if encoder == MOTION_JPEG else ColorRange.MPEG
    frame = av.VideoFrame.from_ndarray(image, format="bgr24")
    return frame.reformat(format=encoder.pixel_format, dst_colorspace=Colorspace.ITU601, dst_color_range=levels)
