"""An example plug-in: each detection continues the track whose last centre is nearest.

In a spec beside this file it is `tracker: centroid.py:Centroid`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tracktune import Frame, Params, Plugin, Stage, VideoInfo, param, quantiles, steps


class CentroidParams(Params):
    """Each parameter with its default, its limits, and the range to search unless a spec gives one."""

    min_score: float = param(
        0.0, search=quantiles(4), doc="Score that a detection needs. Raise it to drop false detections."
    )
    reach: float = param(
        0.3, gt=0, search=steps(0.1, 0.5, 0.2), doc="Longest step, in box heights. Raise it for fast objects."
    )
    patience: int = param(
        5, ge=1, search=[1, 5, 15], doc="Frames for which a lost track can be continued. Raise it for longer gaps."
    )
    # tracktune applies this one itself, so all its values together cost one run of the tracker.
    t_min: int = param(
        1, ge=1, stage=Stage.KEEP, search=[1, 3, 10], doc="Detections that a track needs. Raise it to drop short ones."
    )


class Sighting(NamedTuple):
    """When a track had a detection, and the centre of that detection."""

    frame_index: int
    x: float
    y: float

    def distance_to(self, other: "Sighting") -> float:
        """In pixels, from centre to centre."""
        return float(np.hypot(other.x - self.x, other.y - self.y))


class Centroid(Plugin):
    """The detections choose in turn, and each track is taken once at most. A detection with none near starts one."""

    Params = CentroidParams

    def __init__(self, params: CentroidParams, video: VideoInfo) -> None:
        super().__init__(params, video)
        self.last_seen: dict[int, Sighting] = {}
        self.track_count = 0

    def update(self, frame: Frame) -> NDArray[np.int64]:
        """The id of each detection's track, or -1 if its score is too low."""
        self.last_seen = {
            track: sighting
            for track, sighting in self.last_seen.items()
            if frame.index - sighting.frame_index <= self.params.patience
        }
        free_tracks = set(self.last_seen)
        ids = np.full(len(frame.boxes), -1)
        for row in np.flatnonzero(frame.scores >= self.params.min_score):
            left, top, width, height = frame.boxes[row]
            sighting = Sighting(frame.index, x=left + width / 2, y=top + height / 2)
            track = self.nearest_track(free_tracks, sighting, longest_step=self.params.reach * height)
            if track is None:
                self.track_count += 1
                track = self.track_count
            else:
                free_tracks.remove(track)
            self.last_seen[track] = sighting
            ids[row] = track
        return ids

    def nearest_track(self, tracks: set[int], sighting: Sighting, longest_step: float) -> int | None:
        """The one of these tracks that was last seen nearest, the oldest on a tie. None if all are too far away."""
        if not tracks:
            return None
        distance, track = min((self.last_seen[track].distance_to(sighting), track) for track in tracks)
        return track if distance <= longest_step else None
