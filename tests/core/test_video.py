"""A video's frame count and rate are the real ones, whatever its header says."""

import os
from fractions import Fraction
from pathlib import Path
from unittest import mock

import av
import numpy as np
import pytest

from tracktune.core import video
from tracktune.core.errors import InputError
from tracktune.core.video import Video

LENGTH = 40
SAMPLE_RATE = 48_000


def film(name, codec, *, rate=25, stamps=range(LENGTH), sound=None, options=None):
    """Frame n has the grey level 5 n. The sound goes on for longer than the picture."""
    with av.open(name, "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate, width=64, height=48, pix_fmt="yuv420p")
        stream.codec_context.gop_size = 12
        audio = container.add_stream(sound, SAMPLE_RATE, layout="mono") if sound else None
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), 5 * number, np.uint8), format="bgr24")
            frame.pts = stamp
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 2 * SAMPLE_RATE), np.int16), layout="mono")
            silence.sample_rate = SAMPLE_RATE
            silence.pts = 0
            container.mux(audio.encode(silence))
            container.mux(audio.encode(None))
    return Path(name)


def shown_frames(frames):
    read = frames.reader()
    return [round(read(index).mean() / 5 + 0.3) for index in range(frames.count)]


KINDS = {
    "sound.mkv": {"codec": "libx264", "sound": "aac"},
    "ntsc.mkv": {"codec": "libx264", "rate": Fraction(30000, 1001)},
    "fragmented.mp4": {"codec": "libx264", "sound": "aac", "options": {"movflags": "frag_keyframe+empty_moov"}},
    "live.webm": {"codec": "libvpx", "options": {"live": "1"}},
    "program.mpg": {"codec": "mpeg2video", "sound": "mp2"},
    "transport.ts": {"codec": "mpeg2video", "sound": "mp2"},
}


@pytest.mark.parametrize("name", KINDS)
def test_the_count_and_the_rate_are_real_without_a_full_decode(name):
    frames = Video(film(name, **KINDS[name]))
    with mock.patch.object(Video, "_decoded_times", side_effect=AssertionError):
        assert frames.rate == pytest.approx(KINDS[name].get("rate", 25), abs=1e-9)
    assert shown_frames(frames) == list(range(LENGTH))


def test_frames_that_were_trimmed_off_do_not_count():
    frames = Video(film("trimmed.mp4", "libx264", stamps=range(-7, LENGTH - 7)))
    assert shown_frames(frames) == list(range(7, LENGTH))


def test_a_varying_rate_is_its_mean():
    stamps = [*range(20), *range(20, 80, 3)]
    frames = Video(film("varying.mkv", "libx264", stamps=stamps))
    assert frames.count == LENGTH
    assert frames.rate == pytest.approx(39 / (77 / 25))


def test_a_stream_that_begins_between_key_frames_is_decoded_only_once(monkeypatch):
    monkeypatch.setattr(video, "user_cache", lambda: Path("cache"))
    with av.open(film("whole.ts", "libx264")) as whole, av.open("joined.ts", "w") as joined:
        stream = joined.add_stream_from_template(whole.streams.video[0])
        for packet in [packet for packet in whole.demux() if packet.size][5:]:
            packet.stream = stream
            joined.mux(packet)
    shown = shown_frames(Video(Path("joined.ts")))
    assert shown == list(range(shown[0], LENGTH))
    with mock.patch.object(video, "_in_seconds", side_effect=AssertionError):
        assert Video(Path("joined.ts")).count == len(shown)


@pytest.mark.parametrize("name", ["ntsc.mkv", "live.webm", "transport.ts"])
def test_a_video_that_is_cut_short_lacks_frames(name):
    path = film(name, **KINDS[name])
    os.truncate(path, int(0.7 * path.stat().st_size))
    with pytest.raises(InputError, match="cut short"):
        Video(path).require(LENGTH)


def test_a_file_that_is_no_video_is_refused():
    Path("notes.mp4").write_text("no video")
    with pytest.raises(InputError, match="cannot be opened"):
        Video(Path("notes.mp4")).require(1)
