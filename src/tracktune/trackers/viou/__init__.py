"""The V-IOU tracker of Bochinski, Senst and Sikora (AVSS 2018): the IOU tracker, with gaps closed by visual tracking.

`linking.py` is the state machine and `state.py` its arrays. `paths.py` computes the visual boxes that it asks for, with
the trackers of `visual.py`, and shares them between settings. This module turns a finished run into tracks.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, ints, unrolled
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, SequenceCache, Tracker
from tracktune.trackers.iou import ASSOCIATION_DOC, SIGMA_IOU_DOC, Association, IouParams
from tracktune.trackers.params import param, steps
from tracktune.trackers.stages.keep import finished
from tracktune.trackers.stages.refine import with_boxes
from tracktune.trackers.viou.linking import Run
from tracktune.trackers.viou.paths import PathStore
from tracktune.trackers.viou.state import BACKWARD, FORWARD, Paths, Setting, State
from tracktune.trackers.viou.visual import VisualName, opencv_build

LOCKSTEP_DETECTIONS = 20_000_000
"""Runs advance together until they hold this many detections, which bounds the memory of their states."""


class ViouParams(IouParams):
    """The parameters of `viou`: those of `iou`, and two for the visual tracking."""

    sigma_iou: float = param(0.5, gt=0, le=1, search=steps(0.1, 0.5, 0.1), doc=SIGMA_IOU_DOC)
    association: Association = param("hungarian", doc=ASSOCIATION_DOC)
    ttl: int = param(
        8, ge=0, le=200, search=[4, 8, 12], doc="Frames to track visually from each side. Raise it for longer gaps."
    )
    visual: VisualName = param(
        "medianflow", variant=True, doc="The visual tracker, from OpenCV: `medianflow`, `kcf`, `mosse` or `csrt`."
    )


class Viou(Tracker):
    """Follows a track that has no detection forwards, and a new detection backwards, and joins them if they meet."""

    Params = ViouParams
    links_together = True

    def needs_frames(self, params: ViouParams) -> bool:
        return params.ttl > 0

    def check(self, params: ViouParams) -> str:
        return opencv_build() if params.ttl else ""

    def prepare(self, settings: list[tuple[Selection, ViouParams]], searching: bool) -> None:
        """Compute the paths of all these settings in one pass through the frames, so that `link` reads none."""
        wanted: dict[VisualName, dict[_Matching, set[int]]] = defaultdict(lambda: defaultdict(set))
        for selection, params in settings:
            if params.ttl:
                wanted[params.visual][_Matching.of(selection, params)].add(params.ttl)
        for visual, ttls_by_matching in wanted.items():
            first_selection, _ = settings[0]
            _compute_paths(_store(first_selection.sequence_cache, visual), ttls_by_matching, searching)

    def link(self, selection: Selection, params: ViouParams) -> Tracks:
        store = _store(selection.sequence_cache, params.visual if params.ttl else None)
        run = _Matching.of(selection, params).new_run(params.ttl)
        store.finish([run])
        return _with_visual_boxes(finished(selection, run.state.track), selection, run.state, store.paths)


class _Matching(NamedTuple):
    """All of a setting but its ttl."""

    selection: Selection
    sigma_iou: float
    hungarian: bool

    @classmethod
    def of(cls, selection: Selection, params: ViouParams) -> "_Matching":
        return cls(selection, params.sigma_iou, hungarian=params.association == "hungarian")

    def new_run(self, ttl: int) -> Run:
        setting = Setting(
            frame=self.selection.frame,
            box=self.selection.box,
            detection=self.selection.index,
            sigma_iou=self.sigma_iou,
            hungarian=self.hungarian,
            ttl=ttl,
        )
        return Run(setting)


def _store(sequence_cache: SequenceCache, visual: VisualName | None) -> PathStore:
    return sequence_cache.memo(("paths", visual), lambda: PathStore(sequence_cache, visual))


def _compute_paths(store: PathStore, ttls_by_matching: dict[_Matching, set[int]], searching: bool) -> None:
    asked_for = (matching.new_run(ttl) for matching, ttls in ttls_by_matching.items() for ttl in ttls)
    if all(store.completes(run) for run in asked_for):
        return
    runs: list[Run] = []
    detections_held = 0
    for matching, ttls in ttls_by_matching.items():
        # A shorter ttl needs a few paths that a longer one does not. While the frames are being read
        # anyway they cost little, and a later search of shorter values then reads none.
        ttls_to_run = range(1, max(ttls) + 1) if searching else ttls
        runs += [matching.new_run(ttl) for ttl in ttls_to_run]
        detections_held += len(matching.selection) * max(ttls)
        if detections_held > LOCKSTEP_DETECTIONS:
            store.finish(runs)
            runs = []
            detections_held = 0
    store.finish(runs)


def _with_visual_boxes(tracks: Tracks, selection: Selection, state: State, paths: Paths) -> Tracks:
    """Fill each gap between two detections of a track: first from the forward path, then from the backward one.

    Steps that close no gap are never looked up, which cuts off the stubs at the ends of tracks as the paper asks.
    """
    continuing = np.flatnonzero(state.previous != NONE)
    gap_length = selection.frame[continuing] - selection.frame[state.previous[continuing]] - 1

    # From here on, the arrays have an item for each visual box.
    gap, forward_step = unrolled(gap_length)
    after = continuing[gap]
    before = state.previous[after]
    frame = selection.frame[before] + forward_step
    backward_step = selection.frame[after] - frame

    is_forward = forward_step <= state.forward[after]
    detection = selection.index[np.where(is_forward, before, after)]
    path = 2 * detection + np.where(is_forward, FORWARD, BACKWARD)
    step = np.where(is_forward, forward_step, backward_step)
    track = state.track[after]
    best_score = tracks.limits["sigma_h"]
    visual = Rows.of(frame=frame, box=paths.boxes[paths.offset[path] + step - 1], score=best_score[track])
    return with_boxes(tracks, selection.sequence.detections, track=track, new=visual, made_from=ints(detection))
