"""What a format has to provide. Readers return rows sorted by frame, numbered as in the file."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from tracktune.core.errors import InputError, quoted, suggest
from tracktune.core.frames import Frames
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth, without_detector_folder
from tracktune.datasets.readers.columns import MAX_CLASS

DEFAULT_DETECTOR = "default"


@dataclass(frozen=True)
class Source:
    """Where the files of one sequence and detector are, and what the layout says about it."""

    name: str
    """Without the detector: MOT17-02, street-1."""
    title: str
    """Unique in the data set: MOT17-02-DPM, jumpy/street-1."""
    detector: str
    truth: Path | None
    detections: Path
    """Where they belong; the file may be missing."""
    frames: Frames | None = None
    info: Path | None = None
    """The seqinfo.ini, if there is one."""
    length: int | None = None
    """In frames, where the layout states it."""
    size: tuple[int, int] | None = None
    """Width and height in pixels."""
    rate: float | None = None
    """In frames per second."""

    @property
    def short_title(self) -> str:
        """The same as its sequence's `short_title`. Result files have this name."""
        return without_detector_folder(self.title)


class Format(ABC):
    """A benchmark's layout, files and rules. An instance reads the rows of the classes that it was made with."""

    rules: Rules
    first_frame = 1
    """What the benchmark calls the first frame."""
    class_numbers: Mapping[str, int] = MappingProxyType({})
    """The number of each class that has a name."""
    default_classes: tuple[int, ...] = ()
    """Those that are scored unless others are chosen. With none, all are."""

    def __init__(self, classes: tuple[str | int, ...] = ()) -> None:
        self.classes_were_chosen = bool(classes)
        self.classes = tuple(sorted({self._class_number(name) for name in classes})) or self.default_classes

    def _class_number(self, name: str | int) -> int:
        text = str(name).strip().lower()
        if text in self.class_numbers:
            return self.class_numbers[text]
        # Where each class is scored on its own, only the benchmark's classes can be.
        is_number = text.isdecimal() and float(text) <= MAX_CLASS
        if is_number and (not self.rules.per_class or int(text) in self.class_numbers.values()):
            return int(text)
        hint = suggest(text, self.class_numbers) if self.class_numbers else "It has one class."
        raise InputError(f"{quoted(name)} is not a class of the {self.rules.name} format. {hint}")

    @classmethod
    @abstractmethod
    def find(cls, root: Path) -> list[Source]:
        """The sequences under a folder; none if it has another layout."""

    @abstractmethod
    def read_truth(self, path: Path, source: Source) -> Truth:
        """The truth, with what the rules need: which rows are scored, distractors and ignored regions."""

    @abstractmethod
    def read_detections(self, path: Path) -> Rows:
        """The detections of the chosen classes, without ids."""

    @abstractmethod
    def read_results(self, path: Path) -> Rows:
        """A tracker's output of the chosen classes, with its ids."""

    @abstractmethod
    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        """Write one sequence's results as the benchmark's own evaluator reads them.

        Args:
            rows: Sorted by frame, and numbered as they are to be in the file.
            folder: Where the file goes.
            name: Of the file, without a suffix.
            length: Of the sequence, in frames.
            speed: Of the tracker, in frames per second, for the benchmarks that ask for it.
        """

    def result_files(self, name: str) -> list[str]:
        """The names of the files that `write_results` writes."""
        return [f"{name}.txt"]

    def find_results(self, folder: Path, name: str) -> Path | None:
        """The result file of this name in this folder, if there is one."""
        return existing(folder / f"{name}.txt", folder / f"{name}.csv")


def existing(*paths: Path) -> Path | None:
    """The first of these that is a file."""
    return next((path for path in paths if path.is_file()), None)


def title_of(name: str, detector: str) -> str:
    """The title in a layout that has a folder for each detector: jumpy/street-1."""
    return name if detector == DEFAULT_DETECTOR else f"{detector}/{name}"
