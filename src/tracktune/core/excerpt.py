"""Some of a sequence's frames, as if the others had been removed from its files and the rest renumbered."""

from dataclasses import replace

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, IntArray, ints
from tracktune.core.frame_window import FrameWindow
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence, Truth
from tracktune.core.tracks import Tracks


class Excerpt:
    """Cuts a sequence, and any tracks on it, down to some of its frames.

    Args:
        whole: The sequence to cut.
        frames: (kept frames,) rising, counted from 0, and at least one.

    Attributes:
        frames: For each of the excerpt's frames, which of the whole sequence's it is.
        sequence: The excerpt, without pixels.
    """

    def __init__(self, whole: Sequence, frames: AnyArray) -> None:
        self.frames = ints(frames)
        self._whole = whole
        self._new_frame = np.full(whole.length, NONE, np.int32)
        self._new_frame[self.frames] = np.arange(len(frames))
        self._detections = self._kept(whole.detections.frame)
        second = whole.second_detections
        self.sequence = replace(
            whole,
            length=len(frames),
            detections=self._renumbered(whole.detections[self._detections]),
            truth=self._cut_truth(whole.truth) if whole.truth else None,
            frames=None,
            second_detections=self._cut_rows(second) if second else second,
        )

    def cut_tracks(self, tracks: Tracks) -> Tracks:
        """The rows on the excerpt's frames, pointing into its detections. The tracks keep their numbers."""
        detection_count = len(self._whole.detections)
        made = self._kept(tracks.made.frame)
        kept_sources = np.concatenate([self._detections, detection_count + made])
        new_source = np.empty(detection_count + len(tracks.made), np.int32)
        new_source[kept_sources] = np.arange(len(kept_sources))
        rows = self._kept(tracks.frame)
        track = tracks.track.take(rows)
        has_rows = np.bincount(track, minlength=tracks.count) > 0
        return replace(
            tracks,
            frame=self._new_frame.take(tracks.frame.take(rows)),
            track=track,
            # No setting keeps a track without rows, so settings that differ only in such tracks are scored once.
            limits={name: np.where(has_rows, limit, -np.inf) for name, limit in tracks.limits.items()},
            row_limits=tracks.limits_of_rows(rows),
            source=new_source.take(tracks.source.take(rows)),
            made=self._renumbered(tracks.made[made]) if len(tracks.made) else tracks.made,
            made_from=np.full(len(made), NONE, np.int32),
        )

    def _kept(self, frame: IntArray) -> AnyArray:
        """The places in a rising column of frames that are in the excerpt."""
        start = int(frame.searchsorted(self.frames[0], "left"))
        end = int(frame.searchsorted(self.frames[-1], "right"))
        return start + np.flatnonzero(self._new_frame.take(frame[start:end]) != NONE)

    def _renumbered(self, rows: Rows) -> Rows:
        return replace(rows, frame=self._new_frame.take(rows.frame))

    def _cut_rows(self, rows: Rows | None) -> Rows | None:
        return self._renumbered(rows[self._kept(rows.frame)]) if rows else None

    def _cut_truth(self, truth: Truth) -> Truth:
        regions = truth.regions
        if regions and regions.frame is not None:
            kept = self._kept(regions.frame)
            regions = replace(regions, edges=regions.edges[kept], frame=self._new_frame.take(regions.frame[kept]))
        kept = self._kept(truth.rows.frame)
        if regions and self._whole.rules.trims_ignored_ends:
            kept = kept[regions.between_visible_ends(truth.rows[kept])]
        rows = self._renumbered(truth.rows[kept])
        return replace(
            truth,
            rows=rows,
            scored=truth.scored[kept],
            distractor=truth.distractor[kept],
            regions=regions,
            ignored_masks=self._cut_rows(truth.ignored_masks),
            last_frame=None if truth.last_frame is None else int(rows.frame.max(initial=-1)),
            crowds=self._cut_rows(truth.crowds),
            labelled=self._cut_labelled(truth.labelled),
        )

    def _cut_labelled(self, labelled: IntArray | None) -> IntArray | None:
        if labelled is None:
            return None
        kept = self._new_frame.take(labelled[self._kept(labelled)])
        return None if len(kept) == len(self.frames) else kept


def window(sequence: Sequence, start: int, end: int) -> Sequence:
    """The frames from `start` up to `end`, counted from 0, with their pixels. Result files keep the real numbers."""
    if start == 0 and end == sequence.length:
        return sequence
    frames = sequence.frames
    return replace(
        Excerpt(sequence, np.arange(start, end)).sequence,
        frames=FrameWindow(frames, start=start, end=end, whole_length=sequence.length) if frames else None,
        first_number=sequence.first_number + start,
    )


def labelled_excerpt(sequence: Sequence) -> Excerpt | None:
    """What is scored of a sequence in which only some frames are labelled; None if all are."""
    if sequence.truth is None or sequence.truth.labelled is None:
        return None
    return Excerpt(sequence, sequence.truth.labelled)


def labelled_output(sequence: Sequence, tracks: Tracks) -> tuple[Sequence, Tracks]:
    """A sequence and tracks on it, without the frames that are not labelled."""
    excerpt = labelled_excerpt(sequence)
    if excerpt is None:
        return sequence, tracks
    return excerpt.sequence, excerpt.cut_tracks(tracks)


def scored_between(sequence: Sequence, first: int, last: int) -> Sequence:
    """The whole sequence, scored only on its labelled frames from `first` to `last`, as result files number them."""
    truth = sequence.truth
    assert truth is not None
    frames = np.arange(first, last + 1) - sequence.first_number
    if truth.labelled is not None:
        frames = np.intersect1d(frames, truth.labelled)
    return replace(sequence, truth=replace(truth, labelled=ints(frames)))
