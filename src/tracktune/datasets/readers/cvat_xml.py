"""Reads "CVAT for video 1.1": the XML export of a task, a job or a project."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tracktune.core.arrays import NONE, AnyArray, FloatArray, ints, unrolled
from tracktune.core.errors import InputError, listing, quoted
from tracktune.core.rows import Rows
from tracktune.datasets.readers import cvat_tasks, documents
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.choosing import choose_sequence
from tracktune.datasets.readers.columns import EXACT_INTEGERS, MAX_COORDINATE, MAX_FRAME, check_coordinates
from tracktune.datasets.readers.cvat_elements import BOX_ATTRIBUTES, Elements, Track
from tracktune.datasets.readers.cvat_tasks import Task
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.keyframes import Keyframes, refuse_too_many, upright

log = logging.getLogger(__name__)

FORMAT = "CVAT for video"
FRAME, LEFT, TOP, RIGHT, BOTTOM, OUTSIDE, KEYFRAME, ROTATION = range(len(BOX_ATTRIBUTES))
MOST_DELETED = 0.25
"""Where every box is a keyframe, gaps are taken for deleted frames only up to this share of the boxes."""


@dataclass(frozen=True, kw_only=True)
class _Video:
    task: Task
    keyframes: Keyframes
    """Every <box>. The values are left, top, right, bottom and rotation."""
    spans: AnyArray
    """(keyframes,) how many boxes each stands for; 0 if it is outside."""
    lines: AnyArray
    """(keyframes,)"""
    deleted_frames: int
    other_shapes: Counter[str]


@dataclass(frozen=True, kw_only=True)
class _Export:
    videos: dict[str, _Video]
    class_names: dict[int, str]
    track_class: AnyArray
    """(tracks,)"""
    track_id: AnyArray
    """(tracks,)"""


def sequences(file: InputFile) -> list[str]:
    """The names of a project's tasks. The export of a task or a job is one sequence, which it does not name."""
    meta = Elements(file, meta_only=True).meta
    return list(cvat_tasks.tasks_of(file, meta)) if cvat_tasks.is_project(meta) else []


def read(file: InputFile, request: Request) -> Annotations:
    """The boxes of the requested sequence on every labelled frame, without those that are outside."""
    export = _parse(file)
    video = _choose(file, export.videos, request.sequence)
    _report_omissions(file, video, request.purpose)
    boxes = video.keyframes.interpolate(video.spans)
    track = video.keyframes.track[boxes.keyframe]
    lines = video.lines[boxes.keyframe]
    box = np.hstack([boxes.values[:, :2], boxes.values[:, 2:4] - boxes.values[:, :2]])
    rows = Rows.of(
        frame=boxes.frame + 1,
        box=upright(file, box, degrees=boxes.values[:, -1], pivot=0.5),
        category=export.track_class[track],
        identity=export.track_id[track],
    )

    def place(row: int) -> str:
        return f"{file}, line {lines[row]}"

    documents.check_limits(rows, place)
    frames = video.task.frames()
    return Annotations(
        origin=str(file),
        format=FORMAT,
        rows=rows,
        place=place,
        counts_from_one=True,
        states_boxes=True,
        class_names=export.class_names,
        has_class_numbers=False,
        labelled=ints(np.arange(frames.start, frames.stop, frames.step) + 1) if frames else None,
        size=video.task.size,
    )


def _choose(file: InputFile, videos: dict[str, _Video], sequence: str) -> _Video:
    """The task of this name, or else the one whose video has this name."""
    by_source = [video for video in videos.values() if video.task.source == sequence]
    if sequence not in videos and len(by_source) == 1:
        return by_source[0]
    return videos[choose_sequence(videos, sequence, file)]


def _report_omissions(file: InputFile, video: _Video, purpose: Purpose) -> None:
    if video.other_shapes:
        shapes = listing(f"{count:,} <{tag}>" for tag, count in video.other_shapes.items())
        if not len(video.spans):
            raise InputError(f"{file}: the tracks have no boxes, only {shapes}. Label the objects with rectangles.")
        log.warning("%s: left out the shapes that are not boxes: %s.", file, shapes)
    if video.deleted_frames and purpose is Purpose.TRUTH:
        log.warning(
            "%s: tracks pass through frames that have no box (%s), as when frames were deleted in CVAT. "
            "They count as empty; --frame-range labelled leaves them out.",
            file,
            f"{video.deleted_frames:,}",
        )


@documents.parsed_once
def _parse(file: InputFile) -> _Export:
    elements = Elements(file)
    boxes = elements.boxes()
    lines = np.frombuffer(elements.box_lines, np.int32)
    _check_boxes(boxes, documents.Places(lambda box: f"{file}, line {lines[box]}"))

    tracks = elements.tracks
    tasks = cvat_tasks.tasks_of(file, elements.meta)
    task_list = list(tasks.values())
    task_of_track = _task_indices(file, tracks, task_list)
    first_boxes = np.array([*(track.first_box for track in tracks), len(boxes)])
    track_of_box, _ = unrolled(ints(np.diff(first_boxes)))
    boxes_of_task = documents.indices_by_group(task_of_track[track_of_box], len(tasks))
    tracks_of_task = documents.indices_by_group(task_of_track, len(tasks))
    offsets = _offsets(task_list, boxes, boxes_of_task)
    is_interpolated = bool((boxes[:, KEYFRAME] == 0).any())

    videos = {}
    for number, (name, task) in enumerate(tasks.items()):
        index = boxes_of_task[number]
        index = index[np.lexsort((boxes[index, FRAME], track_of_box[index]))]
        keyframes = Keyframes(
            track=track_of_box[index],
            frame=boxes[index, FRAME].astype(np.int64) - offsets[number],
            values=boxes[index[:, np.newaxis], [LEFT, TOP, RIGHT, BOTTOM, ROTATION]],
            step=task.step,
        )
        is_visible = boxes[index, OUTSIDE] == 0
        _refuse_stray_boxes(file, task, keyframes.frame[is_visible], lines[index][is_visible])
        spans, deleted_frames = _spans(task, keyframes, is_visible, is_interpolated)
        videos[name] = _Video(
            task=task,
            keyframes=keyframes,
            spans=spans,
            lines=lines[index],
            deleted_frames=deleted_frames,
            other_shapes=_other_shapes([tracks[track] for track in tracks_of_task[number]]),
        )
    refuse_too_many(file, sum(int(video.spans.sum()) for video in videos.values()))

    labels = [track.attributes.get("label", "").strip() for track in tracks]
    names = dict.fromkeys(filter(None, [*cvat_tasks.label_names(elements.meta), *labels]))
    class_numbers = {name: number for number, name in enumerate(names, start=1)}
    return _Export(
        videos=videos,
        class_names=dict(enumerate(names, start=1)),
        track_class=ints([class_numbers.get(label, NONE) for label in labels]),
        track_id=np.array([_track_id(file, track) for track in tracks], np.int64),
    )


def _check_boxes(boxes: FloatArray, places: documents.Places) -> None:
    places.refuse(~np.isfinite(boxes).all(axis=1), "a number is NaN or infinite.")
    frame = boxes[:, FRAME]
    places.refuse((frame < 0) | (frame != np.floor(frame)), "the frame is not a whole number from 0.")
    places.refuse(frame >= MAX_FRAME, f"the frame number is past the limit of {MAX_FRAME:,}.")
    for flag in (OUTSIDE, KEYFRAME):
        places.refuse(~np.isin(boxes[:, flag], (0, 1)), f'{BOX_ATTRIBUTES[flag]} must be "0" or "1".')
    check_coordinates(places, boxes[:, LEFT : BOTTOM + 1])
    places.refuse(np.abs(boxes[:, ROTATION]) > MAX_COORDINATE, "the rotation is too large.")


def _track_id(file: InputFile, track: Track) -> int:
    what = f"{file}, line {track.line}: id of <track>"
    return cvat_tasks.whole_number(track.attributes.get("id", ""), EXACT_INTEGERS - 1, what)


def _other_shapes(tracks: list[Track]) -> Counter[str]:
    shapes: Counter[str] = Counter()
    for track in tracks:
        shapes.update(track.other_shapes)
    return shapes


def _task_indices(file: InputFile, tracks: list[Track], tasks: list[Task]) -> AnyArray:
    """(tracks,) the task of each."""
    if len(tasks) == 1:
        return np.zeros(len(tracks), np.int32)
    index_of_id = {task.id: index for index, task in enumerate(tasks)}
    for track in tracks:
        task_id = track.attributes.get("task_id")
        if task_id not in index_of_id:
            cause = "no task_id" if task_id is None else f"the task_id {quoted(task_id)}, which is not in <meta>"
            raise InputError(f"{file}, line {track.line}: this <track> has {cause}. Export each task on its own.")
    return ints([index_of_id[track.attributes["task_id"]] for track in tracks])


def _offsets(tasks: list[Task], boxes: FloatArray, boxes_of_task: list[AnyArray]) -> list[int]:
    """What was added to each task's frames: CVAT's offsets if all boxes fit them, and otherwise nothing."""
    offsets = cvat_tasks.project_offsets(tasks)
    for task, offset, index in zip(tasks, offsets, boxes_of_task, strict=True):
        visible = index[boxes[index, OUTSIDE] == 0]
        if not task.has(boxes[visible, FRAME] - offset).all():
            return [0] * len(tasks)
    return offsets


def _refuse_stray_boxes(file: InputFile, task: Task, frame: AnyArray, lines: AnyArray) -> None:
    stop = "the end" if task.stop is None else task.stop
    documents.Places(lambda box: f"{file}, line {lines[box]}").refuse(
        ~task.has(frame),
        f"the frame of this <box> is not among those that <meta> gives: {task.start} to {stop} in steps of "
        f"{task.step}. Correct one of them.",
    )


def _spans(task: Task, keyframes: Keyframes, is_visible: AnyArray, is_interpolated: bool) -> tuple[AnyArray, int]:
    """How many boxes each <box> stands for, (keyframes,), and how many frames seem to have been deleted.

    CVAT writes every frame, so a gap in a track is a deleted frame and stays empty. Other programs write only
    keyframes. A box with keyframe="0" shows that the file is CVAT's. Without one, it is taken for CVAT's if the gaps
    are few and no other track has a box in them.
    """
    frame = keyframes.frame
    last_frame = int(frame.max(initial=0)) if task.stop is None else task.stop
    # CVAT ends a lone shape with an outside box, but not near the last frame.
    is_lone = np.bincount(keyframes.track)[keyframes.track] == 1
    continues = is_visible & ~(is_lone & (frame + task.step >= last_frame))
    own = is_visible.astype(np.int64)
    filled = np.where(is_visible, keyframes.spans(continues, last_frame), 0)

    # The gaps, as ranges of indices into the frames that have a box.
    has_gap = filled > 1
    gap_start = frame[has_gap] + task.step
    gap_end = frame[has_gap] + filled[has_gap] * task.step
    occupied = np.unique(frame[is_visible])
    is_empty = np.searchsorted(occupied, gap_start) == np.searchsorted(occupied, gap_end)
    has_few_gaps = filled.sum() - own.sum() <= MOST_DELETED * own.sum()
    if not is_interpolated and not (has_few_gaps and is_empty.all()):
        return filled, 0
    starts, first_gap = np.unique(gap_start[is_empty], return_index=True)
    return own, int((gap_end[is_empty][first_gap] - starts).sum()) // task.step
