"""Runs a tracker's compiled step over the frames of a video. A search and a live tracker both use this."""

from collections.abc import Callable
from typing import Any

from tracktune.core.arrays import AnyArray, wide
from tracktune.core.compiled import kernel_calling
from tracktune.trackers.online.matching import Matching, begin_frame, new_matching
from tracktune.trackers.online.track_list import TrackList, enlarged, new_track_list
from tracktune.trackers.online.video import Frame, Video

Step = Callable[[TrackList, Matching, Frame, Any], None]
"""Tracks one frame. The last argument has the tracker's settings, as a NamedTuple. It allocates nothing."""
Loop = Callable[[TrackList, Matching, Video, int, Any], int]
FEWEST_SLOTS = 128
FEWEST_PAIRS = 4096

step: Step
"""Each copy of `_track_frames` has its own."""


def _track_frames(tracks: TrackList, matching: Matching, video: Video, first: int, settings: Any) -> int:
    """Track from frame `first` on. Returns the number of frames, or else the first for which there may be no room."""
    counts = tracks.counts[0]
    for index in range(first, len(video.starts) - 1):
        offset = wide(video.starts[index])
        detections = video.detections[offset : video.starts[index + 1]]
        alive = tracks.active[0] + tracks.lost[0]
        most_tracks = alive + len(detections)
        if most_tracks > len(tracks.slots) or counts.shown + most_tracks > len(tracks.shown):
            return index
        if alive * len(detections) > len(matching.slot):
            return index
        counts.frames += 1
        frame = Frame(
            number=counts.frames,
            detections=detections,
            offset=offset,
            box_index=video.box_index,
            warps=video.warps[index : index + 1],
        )
        begin_frame(matching, frame)
        step(tracks, matching, frame, settings)  # noqa: F821
    return len(video.starts) - 1


def looped(tracker_step: Step) -> Loop:
    """The compiled loop around a step, for `Engine`."""
    return kernel_calling(_track_frames, "step", tracker_step)


class Engine:
    """One setting of a tracker on one video. It finds the memory that the compiled code works in.

    Args:
        loop: From `looped`.
        settings: What the step takes.
        marks: How many boxes each track must remember.
    """

    def __init__(self, loop: Loop, settings: Any, marks: int) -> None:
        self._loop = loop
        self._settings = settings
        self._tracks = new_track_list(FEWEST_SLOTS, marks, shown=FEWEST_SLOTS)
        self._matching = new_matching(FEWEST_SLOTS, FEWEST_PAIRS)
        self._shown_count = self._tracks.counts["shown"]

    def track(self, video: Video) -> AnyArray:
        """Go on through these frames. Returns their SHOWN records, which the next call overwrites."""
        self._shown_count[0] = 0
        done = 0
        while True:
            done = self._loop(self._tracks, self._matching, video, done, self._settings)
            if done == len(video.starts) - 1:
                return self._tracks.shown[: self._shown_count[0]]
            self._make_room(video, done)

    def _make_room(self, video: Video, frame: int) -> None:
        tracks = self._tracks
        alive = int(tracks.active[0] + tracks.lost[0])
        detections = int(video.starts[frame + 1] - video.starts[frame])
        most_tracks = alive + detections
        slots = len(tracks.slots)
        if most_tracks > slots:
            slots = 2 * most_tracks
        pairs = len(self._matching.slot)
        if alive * detections > pairs:
            pairs = 2 * alive * detections
        self._matching = new_matching(slots, pairs)
        shown = len(tracks.shown)
        if self._shown_count[0] + most_tracks > shown:
            shown = max(2 * shown, len(video.detections)) + slots
        self._tracks = enlarged(tracks, slots, shown)
        self._shown_count = self._tracks.counts["shown"]
