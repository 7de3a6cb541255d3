"""The V-IOU tracker of Bochinski, Senst and Sikora (AVSS 2018)."""

from collections import defaultdict

import numpy as np

from tracktune.core.arrays import NONE, ints, unrolled
from tracktune.core.rows import Rows
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, SequenceCache, Tracker
from tracktune.trackers.iou import ASSOCIATION_DOC, SIGMA_IOU_DOC, Association, IouParams
from tracktune.trackers.params import param, steps
from tracktune.trackers.stages.keep import finished
from tracktune.trackers.stages.refine import with_boxes
from tracktune.trackers.viou.linking import BACKWARD, FORWARD, Run
from tracktune.trackers.viou.paths import PathStore
from tracktune.trackers.viou.visual import VisualName, opencv_build

LOCKSTEP_DETECTIONS = 20_000_000
"""Settings advance together until they hold this many detections, at 20 bytes each."""


class ViouParams(IouParams):
    sigma_iou: float = param(0.5, gt=0, le=1, search=steps(0.1, 0.5, 0.1), doc=SIGMA_IOU_DOC)
    association: Association = param("hungarian", doc=ASSOCIATION_DOC)
    ttl: int = param(
        8, ge=0, le=200, search=[4, 8, 12], doc="Frames to track visually from each side. Raise it for longer gaps."
    )
    visual: VisualName = param("medianflow", variant=True, doc="`medianflow`, `kcf`, `mosse` or `csrt`, from OpenCV.")


class Viou(Tracker):
    Params = ViouParams
    links_together = True

    def needs_frames(self, params: ViouParams) -> bool:
        return params.ttl > 0

    def check(self, params: ViouParams) -> str:
        return opencv_build() if params.ttl else ""

    def prepare(self, settings: list[tuple[Selection, ViouParams]], searching: bool) -> None:
        wanted: dict[VisualName, dict[tuple[Selection, float, bool], set[int]]] = defaultdict(lambda: defaultdict(set))
        for selection, params in settings:
            if params.ttl:
                wanted[params.visual][selection, params.sigma_iou, params.association == "hungarian"].add(params.ttl)
        for visual, ttls in wanted.items():
            store = _store(settings[0][0].sequence_cache, visual)
            if all(store.completes(Run(*rest, ttl)) for rest, values in ttls.items() for ttl in values):
                continue
            runs, size = [], 0
            for rest, values in ttls.items():
                # A shorter ttl needs a few paths that a longer one does not. While the frames are being read
                # anyway they cost little, and a later search of shorter values then reads none.
                runs += [Run(*rest, ttl) for ttl in (range(1, max(values) + 1) if searching else values)]
                size += len(rest[0]) * max(values)
                if size > LOCKSTEP_DETECTIONS:
                    store.finish(runs)
                    runs, size = [], 0
            store.finish(runs)

    def link(self, selection: Selection, params: ViouParams) -> Tracks:
        store = _store(selection.sequence_cache, params.visual if params.ttl else None)
        run = Run(selection, params.sigma_iou, params.association == "hungarian", params.ttl)
        store.finish([run])
        state, tracks = run.state, finished(selection, run.state.track)

        after = np.flatnonzero(state.previous != NONE)
        gap, step = unrolled(selection.frame[after] - selection.frame[state.previous[after]] - 1)
        after, before = after[gap], state.previous[after[gap]]
        frame, forward = selection.frame[before] + step, step <= state.forward[after]
        origin = selection.index[np.where(forward, before, after)]
        path = 2 * origin + np.where(forward, FORWARD, BACKWARD)
        box = store.paths.boxes[store.paths.offset[path] + np.where(forward, step, selection.frame[after] - frame) - 1]
        track = state.track[after]
        visual = Rows.of(frame, box, tracks.limits["sigma_h"][track])
        return with_boxes(tracks, selection.sequence.detections, track, visual, ints(origin))


def _store(sequence_cache: SequenceCache, visual: VisualName | None) -> PathStore:
    return sequence_cache.memo(("paths", visual), lambda: PathStore(sequence_cache, visual))
