"""Computes each visual path once, when a setting first needs it, and keeps it on disk."""

import heapq
import logging
import time

import numpy as np

from tracktune.core.arrays import NONE
from tracktune.core.content import digest, digest_source
from tracktune.core.frames import Reader
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.viou.linking import FORWARD, Paths, Run
from tracktune.trackers.viou.visual import Box, Follower, VisualName, opencv_build

log = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 15.0


class PathStore:
    """The paths of one sequence and visual tracker. Without a visual tracker it serves a ttl of 0."""

    def __init__(self, sequence_cache: SequenceCache, visual: VisualName | None) -> None:
        self._sequence, self._cache, self._visual = sequence_cache.sequence, sequence_cache.disk, visual
        count = 2 * len(self._sequence.detections)
        self.paths = Paths(
            np.zeros(count, np.int32), np.zeros(count, bool), np.zeros(count, np.int32), np.empty((0, 4))
        )
        self._room, self._used = np.zeros(count, np.int32), 0
        self._key = ""
        if visual and self._cache.folder:
            detections, code = self._sequence.detections, digest_source("trackers/viou")
            content = digest(detections.frame, detections.box, self._sequence.pixels().digest, opencv_build(), code)
            self._key = f"paths-{visual}-{content}"
            self._load()

    def completes(self, run: Run) -> bool:
        """Advance a run as far as the known paths allow."""
        return run.advance(self.paths) == NONE

    def finish(self, runs: list[Run]) -> None:
        """Take runs to their end. They move through the frames together, so each frame is decoded at most once."""
        blocked = [run for run in runs if not self.completes(run)]
        if not blocked:
            return
        with self._cache.lock(self._key):
            self._load()  # another worker may have been here meanwhile
            try:
                self._advance_together([run for run in blocked if not self.completes(run)])
            finally:
                self._save()

    def _advance_together(self, runs: list[Run]) -> None:
        reach = max((run.setting.ttl for run in runs), default=0)
        read, detection_frame = self._sequence.pixels().reader(history=reach), self._sequence.detections.frame
        followers: dict[int, Follower] = {}
        queue = sorted((run.frame, number) for number, run in enumerate(runs))
        current, saved = NONE, time.monotonic()
        while queue:
            frame, number = heapq.heappop(queue)
            if frame > current:
                current = frame
                followers = {
                    path: follower
                    for path, follower in followers.items()
                    if path % 2 == FORWARD and detection_frame[path // 2] + reach >= frame
                }
                if time.monotonic() - saved > SAVE_EVERY_SECONDS:
                    self._save()
                    saved = time.monotonic()
                    log.info(
                        "%s: visual tracking is at frame %d of %d.", self._sequence.title, frame, self._sequence.length
                    )
            while (path := runs[number].advance(self.paths)) != NONE and runs[number].frame == frame:
                self._record(path, self._next_box(path, followers, read), reach)
            if path != NONE:
                heapq.heappush(queue, (runs[number].frame, number))

    def _next_box(self, path: int, followers: dict[int, Follower], read: Reader) -> Box | None:
        assert self._visual is not None
        detections, known = self._sequence.detections, int(self.paths.known[path])
        start, direction = int(detections.frame[path // 2]), 1 if path % 2 == FORWARD else -1
        if path not in followers:
            # OpenCV's trackers cannot be saved, so a path from an earlier search is followed again from its start.
            followers[path] = Follower(self._visual, read(start), detections.box[path // 2])
            for step in range(1, known + 1):
                followers[path].step(read(start + direction * step))
        return followers[path].step(read(start + direction * (known + 1)))

    def _record(self, path: int, box: Box | None, reach: int) -> None:
        known, failed, offset, boxes = self.paths
        if box is None:
            failed[path] = True
            return
        if known[path] == self._room[path]:
            if self._used + reach > len(boxes):
                boxes = np.concatenate([boxes, np.zeros((len(boxes) + reach, 4))])
                self.paths = self.paths._replace(boxes=boxes)
            place, self._used = self._used, self._used + reach
            boxes[place : place + known[path]] = boxes[offset[path] : offset[path] + known[path]]
            offset[path], self._room[path] = place, reach
        boxes[offset[path] + known[path]] = box
        known[path] += 1

    def _load(self) -> None:
        saved = self._cache.load(self._key)
        # Runs in progress rely on every step known here, so a file that knows less is no use.
        if saved and set(saved) == {"room", *Paths._fields} and (saved["known"] >= self.paths.known).all():
            self._room, self._used = saved.pop("room"), len(saved["boxes"])
            self.paths = Paths(**saved)

    def _save(self) -> None:
        self._cache.save(
            self._key, room=self._room, **self.paths._replace(boxes=self.paths.boxes[: self._used])._asdict()
        )
