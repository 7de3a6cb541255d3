"""How Ultralytics' trackers use the filter.

Its values are a box's centre, its width and its height. ByteTrack and OC-SORT have the *aspect*, width over height, in
the place of the width. The noise is in proportion to the box's size, but fixed for the aspect.
"""

import numpy as np

from tracktune.core.compiled import inner
from tracktune.trackers.online import filter
from tracktune.trackers.online.filter import RATE, VALUE, Four, four, put
from tracktune.trackers.online.track_list import Track
from tracktune.trackers.online.ultralytics.detections import f32, rounded
from tracktune.trackers.online.video import Frame, around


@inner
def start(track: Track, centred: Four, has_aspect: bool) -> None:
    """Begin at a box's centre and size."""
    values = _measured(centred, has_aspect)
    value_variance = _variances(values, 1 / 10, 0.01, has_aspect)
    rate_variance = _variances(values, 1 / 16, 0.00001, has_aspect)
    filter.start(track.filter, values, value_variance, rate_variance)
    place_box(track, has_aspect)


@inner
def stop_growing(track: Track, has_aspect: bool) -> None:
    """Keep the size as it is from now on. An aspect goes on changing."""
    track.filter[RATE, 3] = 0.0
    if not has_aspect:
        track.filter[RATE, 2] = 0.0


@inner
def predict(track: Track, has_aspect: bool) -> None:
    """Move on by one frame."""
    values = four(track.filter[VALUE])
    value_noise = _variances(values, 1 / 20, 0.01, has_aspect)
    rate_noise = _variances(values, 1 / 160, 0.00001, has_aspect)
    filter.predict(track.filter, value_noise, rate_noise)
    place_box(track, has_aspect)


@inner
def correct(track: Track, centred: Four, has_aspect: bool, doubt: float) -> None:
    """Take in a box's centre and size, with `doubt` times the usual variance."""
    x, y, width, height = _variances(four(track.filter[VALUE]), 1 / 20, 0.1, has_aspect)
    noise = (x * doubt, y * doubt, width * doubt, height * doubt)
    filter.correct(track.filter, _measured(centred, has_aspect), noise)
    place_box(track, has_aspect)


@inner
def follow_camera(track: Track, frame: Frame) -> None:
    """Apply the frame's warp, if it has one, to a filter that has the width."""
    if len(frame.warps):
        filter.follow_camera(track.filter, frame.warps[0])
        put(track.box, rounded(exact_box(track)))


@inner
def exact_box(track: Track) -> Four:
    """The corners of a filter that has the width, before they are rounded to float32."""
    return around(*four(track.filter[VALUE]))


@inner
def place_box(track: Track, has_aspect: bool) -> None:
    """Set the track's box to that of its filter."""
    x, y, width, height = four(track.filter[VALUE])
    if has_aspect:
        width *= height
    put(track.box, rounded(around(x, y, width, height)))


@inner
def _measured(centred: Four, has_aspect: bool) -> Four:
    x, y, width, height = centred
    if has_aspect:
        return x, y, np.float64(f32(width) / f32(height)), height
    return centred


@inner
def _variances(values: Four, share_of_size: float, of_aspect: float, has_aspect: bool) -> Four:
    """The last arguments give standard deviations."""
    by_height = (share_of_size * values[3]) ** 2
    if has_aspect:
        return by_height, by_height, of_aspect**2, by_height
    by_width = (share_of_size * values[2]) ** 2
    return by_width, by_height, by_width, by_height
