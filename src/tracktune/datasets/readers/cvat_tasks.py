"""What the <meta> of CVAT's XML says of each video: its name, its size and the frames that were labelled."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

import numpy as np

from tracktune.core.arrays import AnyArray, BoolArray
from tracktune.core.errors import InputError, quoted
from tracktune.datasets.readers.columns import MAX_COORDINATE, MAX_FRAME
from tracktune.datasets.readers.documents import by_name, sequence_name
from tracktune.datasets.readers.input_file import InputFile


@dataclass(frozen=True, kw_only=True)
class Task:
    """A task or a job. Frames are the video's, counted from 0."""

    id: str
    source: str
    """The video's file, as a sequence's name."""
    subset: str
    start: int
    stop: int | None
    """The last frame, if the file says."""
    step: int
    size: tuple[int, int] | None

    def frames(self) -> range:
        """The frames that were labelled; none if the file does not say."""
        return range(self.start, 0 if self.stop is None else self.stop + 1, self.step)

    def has(self, frame: AnyArray) -> BoolArray:
        """(n,) whether each of these frames is one of the task's."""
        stop = MAX_FRAME if self.stop is None else self.stop
        return np.asarray((frame >= self.start) & (frame <= stop) & ((frame - self.start) % self.step == 0))


def is_project(meta: Element) -> bool:
    """Whether this is the export of a project, which may have several tasks, rather than of a task or a job."""
    return meta.find("project") is not None


def tasks_of(file: InputFile, meta: Element) -> dict[str, Task]:
    """The tasks of a project by their names, or else the one task or job."""
    if not is_project(meta):
        return {"": _task(file, meta, frames=next(meta.iterfind("task"), next(meta.iterfind("job"), meta)))}
    if meta.find("project//task") is None:
        raise InputError(f"{file}: this project has no tasks. Export one that has, or a task on its own.")
    return by_name(
        (sequence_name(element.findtext("name", "")), _task(file, element, frames=element))
        for element in meta.iterfind("project//task")
    )


def label_names(meta: Element) -> list[str]:
    """The names of the labels, in CVAT's order."""
    return [name.text.strip() for name in meta.iterfind(".//labels/label/name") if name.text]


def project_offsets(tasks: list[Task]) -> list[int]:
    """What CVAT adds to the frames of each task in a project's export: it lays the tasks of a subset end to end."""
    offsets = []
    ends: dict[str, int] = {}
    for task in tasks:
        offset = ends.get(task.subset, 0)
        offsets.append(offset)
        ends[task.subset] = offset + task.start + task.step * len(task.frames())
    return offsets


def whole_number(text: str, limit: float, what: str) -> int:
    """The number in a text. `what` is its place and name, for the message."""
    try:
        number = float(text)
    except ValueError:
        number = -1.0
    if not (0 <= number <= limit and number.is_integer()):
        raise InputError(f"{what} is {quoted(text)}. It must be a whole number from 0 to {limit:,.0f}.")
    return int(number)


def _task(file: InputFile, element: Element, frames: Element) -> Task:
    """`frames` is the <task> or <job>. A job has its video's name and size beside it, so those come from `element`."""

    def number(text: str | None, name: str, limit: float = MAX_FRAME) -> int | None:
        return whole_number(text, limit, f"{file}: {name} in <meta>") if text and text.strip() else None

    start = number(frames.findtext("start_frame"), "start_frame") or 0
    stop = number(frames.findtext("stop_frame"), "stop_frame")
    step = number(frames.findtext("frame_filter", "").strip().removeprefix("step="), "the step of frame_filter") or 1
    count = number(frames.findtext("size"), "size")
    if count and not stop:
        stop = start + (count - 1) * step
    if stop is not None and not start <= stop < MAX_FRAME:
        raise InputError(
            f"{file}: <meta> gives the frames {start:,} to {stop:,}. They must rise, and stay below {MAX_FRAME:,}."
        )
    width = number(element.findtext(".//original_size/width"), "width", MAX_COORDINATE)
    height = number(element.findtext(".//original_size/height"), "height", MAX_COORDINATE)
    return Task(
        id=frames.findtext("id", "").strip(),
        source=sequence_name(element.findtext(".//source", "")),
        subset=frames.findtext("subset", ""),
        start=start,
        stop=stop,
        step=step,
        size=(width, height) if width and height else None,
    )
