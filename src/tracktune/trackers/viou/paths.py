"""Computes each visual path once, when a setting first needs it, and keeps it on disk.

Sharing paths is right because of one invariant: a path depends on its detection, the frames and the visual tracker,
and on no setting. A visual tracker always starts on a detection, never on a visual box, and is not corrected on its
way. So `sigma_l`, `sigma_iou` and `association` decide only which paths a run reads, and `ttl` only how far. Steps are
added to a path and never changed, so what a paused run has read stays true.
"""

import heapq
import logging
import time

import numpy as np

from tracktune.core.arrays import NONE
from tracktune.core.content import digest, digest_source
from tracktune.core.sequence import Sequence
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.viou.linking import Run
from tracktune.trackers.viou.state import FORWARD, Paths
from tracktune.trackers.viou.visual import Box, Follower, VisualName, opencv_build

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 15.0


class PathStore:
    """The paths of one sequence and visual tracker. Without a visual tracker it serves a ttl of 0."""

    def __init__(self, sequence_cache: SequenceCache, visual: VisualName | None) -> None:
        self._sequence = sequence_cache.sequence
        self._disk = sequence_cache.disk
        self._visual = visual
        detections = self._sequence.detections
        self.paths = Paths.unknown(len(detections))
        self._room = np.zeros_like(self.paths.known)  # the rows of `paths.boxes` that are set aside for each path
        self._used = 0  # the first row of `paths.boxes` that never was set aside
        self._key = ""
        if visual and self._disk.folder:
            code = digest_source("trackers/viou")
            content = digest(detections.frame, detections.box, self._sequence.pixels().digest, opencv_build(), code)
            self._key = f"paths-{visual}-{content}"
            self._load()

    def completes(self, run: Run) -> bool:
        """Advance a run as far as the known paths allow, and tell whether that is to its end."""
        return run.advance(self.paths) == NONE

    def finish(self, runs: list[Run]) -> None:
        """Take runs to their end. They move through the frames together, so each frame is decoded at most once."""
        paused = [run for run in runs if not self.completes(run)]
        if not paused:
            return
        with self._disk.lock(self._key):
            self._load()  # another worker may have been here meanwhile
            try:
                self._advance_together([run for run in paused if not self.completes(run)])
            finally:
                self._save()

    def _advance_together(self, runs: list[Run]) -> None:
        """Always serve the run that is paused on the earliest frame. Then only the last `ttl` images are needed."""
        assert self._visual is not None
        longest_ttl = max((run.setting.ttl for run in runs), default=0)
        followers = _Followers(self._sequence, self._visual, longest_ttl)
        queue = sorted((run.frame, number) for number, run in enumerate(runs))
        current_frame = NONE
        last_saved = time.monotonic()
        while queue:
            frame, number = heapq.heappop(queue)
            if frame > current_frame:
                current_frame = frame
                followers.drop_finished(frame)
                if time.monotonic() - last_saved > SAVE_EVERY_SECONDS:
                    self._save()
                    last_saved = time.monotonic()
                    log.info(
                        "%s: visual tracking is at frame %d of %d.", self._sequence.title, frame, self._sequence.length
                    )
            run = runs[number]
            missing_path = run.advance(self.paths)
            while missing_path != NONE and run.frame == frame:
                box = followers.next_box(missing_path, known_steps=int(self.paths.known[missing_path]))
                self._record(missing_path, box, longest_ttl)
                missing_path = run.advance(self.paths)
            if missing_path != NONE:
                heapq.heappush(queue, (run.frame, number))

    def _record(self, path: int, box: Box | None, longest_ttl: int) -> None:
        """Add a step to a path, or with None, its failure."""
        if box is None:
            self.paths.failed[path] = True
            return
        if self.paths.known[path] == self._room[path]:
            self._make_room(path, longest_ttl)
        paths = self.paths
        paths.boxes[paths.offset[path] + paths.known[path]] = box
        paths.known[path] += 1

    def _make_room(self, path: int, steps: int) -> None:
        """Move a path to the free end of the boxes, with room for this many steps."""
        known, _, offset, boxes = self.paths
        if self._used + steps > len(boxes):
            boxes = np.concatenate([boxes, np.zeros((len(boxes) + steps, 4))])
            self.paths = self.paths._replace(boxes=boxes)
        boxes[self._used : self._used + known[path]] = boxes[offset[path] : offset[path] + known[path]]
        offset[path] = self._used
        self._room[path] = steps
        self._used += steps

    def _load(self) -> None:
        saved = self._disk.load(self._key)
        if not saved or set(saved) != {"room", *Paths._fields}:
            return
        # Paused runs rely on every step that is known here, so a file that knows less is no use.
        if (saved["known"] >= self.paths.known).all():
            self._room = saved.pop("room")
            self._used = len(saved["boxes"])
            self.paths = Paths(**saved)

    def _save(self) -> None:
        trimmed = self.paths._replace(boxes=self.paths.boxes[: self._used])
        self._disk.save(self._key, room=self._room, **trimmed._asdict())


class _Followers:
    """The visual trackers of the paths that may still grow, during one pass through the frames."""

    def __init__(self, sequence: Sequence, visual: VisualName, longest_ttl: int) -> None:
        self._detections = sequence.detections
        self._read = sequence.pixels().reader(history=longest_ttl)
        self._visual = visual
        self._longest_ttl = longest_ttl
        self._of_path: dict[int, Follower] = {}

    def next_box(self, path: int, known_steps: int) -> Box | None:
        """The step after the known ones, or None if the object is lost."""
        detection, direction = divmod(path, 2)
        start = int(self._detections.frame[detection])
        sign = 1 if direction == FORWARD else -1
        if path not in self._of_path:
            self._of_path[path] = Follower(self._visual, self._read(start), self._detections.box[detection])
            # OpenCV's trackers cannot be saved, so a path from an earlier search is followed again from its start.
            for step in range(1, known_steps + 1):
                self._of_path[path].step(self._read(start + sign * step))
        return self._of_path[path].step(self._read(start + sign * (known_steps + 1)))

    def drop_finished(self, frame: int) -> None:
        """Free the trackers that no run can need, now that all have reached this frame."""
        for path in list(self._of_path):
            detection, direction = divmod(path, 2)
            # A backward path grows only while runs are on the frame of its detection.
            if direction != FORWARD or self._detections.frame[detection] + self._longest_ttl < frame:
                del self._of_path[path]
