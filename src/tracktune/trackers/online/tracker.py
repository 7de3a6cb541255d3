"""Makes a `Tracker`, for whole sequences and for live video, of a compiled step."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, Image, IntArray, ints
from tracktune.core.compiled import kernel
from tracktune.core.indexing import unset
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.trackers.base import Selection, Tracker
from tracktune.trackers.online.engine import Engine
from tracktune.trackers.online.filter import four, put
from tracktune.trackers.online.optical_flow import OpticalFlow, camera_warps
from tracktune.trackers.online.video import Video, as_given
from tracktune.trackers.stages.refine import interpolated
from tracktune.trackers.stream import Detected, Footage, FrameTracks, Stream

HIGHEST_USUAL_SCORE = 1.0


class Input(NamedTuple):
    """Detections with their frames."""

    frame: IntArray
    """(rows,) rising, counted from 0."""
    detected: Detected


class StepTracker(Tracker):
    """A tracker that is one compiled step for each frame. Every box has the class of its track's latest detection."""

    looks_ahead = False
    sees_all_classes = True
    shows_detections: ClassVar[bool] = False
    """Whether every box of its output is that of a detection. Their overlaps with the truth are known already."""

    @abstractmethod
    def engine(self, params: Any, footage: Footage) -> Engine:
        """The step with this setting, before the first frame."""

    def video(self, main: Input, second: Input | None, length: int, params: Any, footage: Footage) -> Video:
        """The detections of `length` frames as the step takes them. `video_key` says how `params` matter."""
        return as_given(main.frame, main.detected, length)

    def video_key(self, params: Any) -> Hashable:
        """Equal for trackers and settings whose `video` is the same."""
        return None

    def longest_gap(self, params: Any) -> int | None:
        """In frames, of those that are filled afterwards; None or 0 fills none."""
        return None

    def remarks(self, sequences: list[Sequence]) -> list[str]:
        remarks = super().remarks(sequences)
        if any(sequence.detections.score.max(initial=0) > HIGHEST_USUAL_SCORE for sequence in sequences):
            remarks.append(
                "This tracker's defaults and ranges are for scores from 0 to 1, but these go higher. Scale them, or "
                "give its score thresholds a range such as {quantiles: [0, 0.9]}."
            )
        return remarks

    def check(self, params: Any) -> str:
        if not self.needs_frames(params):
            return ""
        import cv2  # slow to import

        return f"OpenCV {cv2.__version__}"  # which measures the camera's motion

    def link(self, selection: Selection, params: Any) -> Tracks:
        sequence = selection.sequence
        footage = self._footage(sequence, params)

        def prepare() -> Video:
            main = input_of(selection.frame, selection.box, selection.score, selection.category)
            rows = sequence.second_detections
            second = None if rows is None else input_of(rows.frame, rows.box, rows.score, rows.category)
            return self.video(main, second, sequence.length, params, footage)

        # Only a benchmark's score threshold selects here, so the number of detections says which they are.
        video = selection.sequence_cache.memo(("video", len(selection), self.video_key(params)), prepare)
        if self.needs_frames(params):
            video = video._replace(warps=camera_warps(selection.sequence_cache))
        return self._tracks(self.engine(params, footage).track(video), selection, self.longest_gap(params))

    def stream(self, params: Any, footage: Footage) -> Stream:
        return _StepStream(self, params, footage)

    def _footage(self, sequence: Sequence, params: Any) -> Footage:
        size = sequence.size
        if sequence.frames and self.uses_image_size(params):
            size = sequence.image_size()
        return Footage(size=size, rate=sequence.frame_rate, classes_apart=sequence.rules.keeps_classes_apart)

    def _tracks(self, shown: AnyArray, selection: Selection, longest_gap: int | None) -> Tracks:
        columns = _columns(shown, selection.index)
        detections = selection.sequence.detections
        if self.shows_detections:
            source = columns.detection
            made = Rows.empty()
        else:
            source = np.arange(len(detections), len(detections) + len(shown), dtype=np.int32)
            made = Rows.of(frame=columns.frame, box=columns.box, score=columns.score)
        tracks = Tracks(
            frame=columns.frame,
            track=columns.track,
            source=source,
            category=columns.track_category,
            made=made,
            made_from=columns.detection[: len(made)],
            ids=columns.ids,
        )
        if longest_gap:  # before the split, in which a track's time in another class would look like a gap
            return interpolated(tracks, detections, longest_gap).split_by_class(detections)
        return tracks.in_classes(ints(shown["category"])) if columns.changes_class else tracks


def input_of(frame: IntArray, box: FloatArray, score: FloatArray, category: IntArray) -> Input:
    """From columns as `Rows` has them."""
    xyxy = box.copy()
    xyxy[:, 2:] += box[:, :2]
    return Input(frame, Detected(xyxy=xyxy, score=score, category=category))


class _Columns(NamedTuple):
    """SHOWN records as `Tracks` has them."""

    frame: IntArray
    track: IntArray
    box: FloatArray
    score: FloatArray
    detection: IntArray
    """(rows,) the latest of its track, among those of the sequence."""
    ids: AnyArray
    """(tracks,) rising."""
    track_category: IntArray
    """(tracks,) the class of its first row."""
    changes_class: bool
    """Whether any track has rows of another class too."""


@kernel
def _columns(shown: AnyArray, selected: IntArray) -> _Columns:
    highest_id = 0
    for output in shown:
        highest_id = max(highest_id, output.id)
    track_of_id = unset(highest_id + 1)
    category_of_id = np.empty(highest_id + 1, np.int32)
    changes_class = False
    for output in shown:
        if track_of_id[output.id] == NONE:
            track_of_id[output.id] = 0
            category_of_id[output.id] = output.category
        changes_class |= category_of_id[output.id] != output.category
    ids = np.empty(highest_id, np.int64)
    track_category = np.empty(highest_id, np.int32)
    count = 0
    for identity in range(1, highest_id + 1):
        if track_of_id[identity] != NONE:
            track_of_id[identity] = count
            ids[count] = identity
            track_category[count] = category_of_id[identity]
            count += 1

    columns = _Columns(
        frame=np.empty(len(shown), np.int32),
        track=np.empty(len(shown), np.int32),
        box=np.empty((len(shown), 4), np.float64),
        score=np.empty(len(shown), np.float64),
        detection=np.empty(len(shown), np.int32),
        ids=ids[:count],
        track_category=track_category[:count],
        changes_class=changes_class,
    )
    for row, output in enumerate(shown):
        left, top, right, bottom = four(output.box)
        columns.frame[row] = output.frame - 1
        columns.track[row] = track_of_id[output.id]
        put(columns.box[row], (left, top, right - left, bottom - top))
        columns.score[row] = output.score
        columns.detection[row] = selected[output.row]
    return columns


class _StepStream(Stream):
    """Gives the engine videos of one frame."""

    def __init__(self, tracker: StepTracker, params: Any, footage: Footage) -> None:
        self._tracker = tracker
        self._params = params
        self._footage = footage
        self._engine = tracker.engine(params, footage)
        self._flow = OpticalFlow() if tracker.needs_frames(params) else None

    def update(self, detected: Detected, image: Image | None, second: Detected | None) -> FrameTracks:
        second_input = None if second is None else _on_one_frame(second)
        video = self._tracker.video(_on_one_frame(detected), second_input, 1, self._params, self._footage)
        if self._flow and image is not None:
            video = video._replace(warps=self._flow.warp(image)[None])
        shown = self._engine.track(video)
        return FrameTracks(ids=shown["id"].copy(), xyxy=shown["box"].copy(), detection=shown["detection"].copy())


def _on_one_frame(detected: Detected) -> Input:
    return Input(np.zeros(len(detected.score), np.int32), detected)
