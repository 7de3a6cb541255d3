"""An example plug-in: each detection continues the track whose last centre is nearest.

In a spec beside this file it is `tracker: centroid.py:Centroid`.
"""

import numpy as np
from numpy.typing import NDArray

from tracktune import Frame, Params, Plugin, Stage, VideoInfo, param, quantiles, steps


class CentroidParams(Params):
    min_score: float = param(0.0, search=quantiles(4), doc="Score that a detection needs.")
    reach: float = param(0.3, gt=0, search=steps(0.1, 0.5, 0.2), doc="Longest step, in box heights.")
    patience: int = param(5, ge=1, search=[1, 5, 15], doc="Frames for which a lost track can be continued.")
    # tracktune applies this one itself, so all its values together cost one run of the tracker.
    t_min: int = param(1, ge=1, stage=Stage.KEEP, search=[1, 3, 10], doc="Detections that a track needs.")


class Centroid(Plugin):
    Params = CentroidParams

    def __init__(self, params: CentroidParams, video: VideoInfo) -> None:
        super().__init__(params, video)
        self.last_seen: dict[int, tuple[int, NDArray[np.float64]]] = {}
        self.tracks = 0

    def update(self, frame: Frame) -> NDArray[np.int64]:
        free = {key: seen for key, seen in self.last_seen.items() if frame.index - seen[0] <= self.params.patience}
        self.last_seen, ids = dict(free), np.full(len(frame.boxes), -1)
        for row in np.flatnonzero(frame.scores >= self.params.min_score):
            box = frame.boxes[row]
            centre = box[:2] + box[2:] / 2
            distance, track = min(
                ((np.hypot(*(centre - at)), key) for key, (_, at) in free.items()), default=(np.inf, 0)
            )
            if distance <= self.params.reach * box[3]:
                del free[track]
            else:
                track = self.tracks = self.tracks + 1
            ids[row], self.last_seen[track] = track, (frame.index, centre)
        return ids
