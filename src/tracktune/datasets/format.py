"""A format is a preset: a layout, scoring rules and a writer. Any reader's files may lie in any layout."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from tracktune.core.arrays import BoolArray
from tracktune.core.frames import Frames
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth, without_detector_folder
from tracktune.datasets.checks import with_area
from tracktune.datasets.readers.annotations import Annotations, Request
from tracktune.datasets.readers.reading import read_annotations
from tracktune.datasets.writers import Results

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
    """A file or a folder of labels, or where the file belongs if it is missing."""
    frames: Frames | None = None
    info: Path | None = None
    """The seqinfo.ini or seqmap that states the length."""
    length: int | None = None
    """In frames, where the layout states it."""
    size: tuple[int, int] | None = None
    """Width and height in pixels."""
    rate: float | None = None
    """In frames per second."""
    alias: str | None = None
    """Another name that its detections and results may have: that of its truth's file, or the one inside it."""
    second_detections: Path | None = None
    """The file or folder that `--second-detections` gives it."""

    @property
    def short_title(self) -> str:
        """The same as its sequence's `short_title`. Result files have this name."""
        return without_detector_folder(self.title)


class Format(ABC):
    """Where a benchmark keeps its files, how it scores them, and how it wants results written."""

    rules: Rules
    write_results: Callable[[Results, Path], None]
    """One of writers.py, which writes a sequence's results into a folder."""
    first_frame = 1
    """What the benchmark calls the first frame."""
    class_numbers: Mapping[str, int] = MappingProxyType({})
    """The number of each class that can be chosen by name, in lower case."""
    unscored_classes: Mapping[str, int] = MappingProxyType({})
    """The same for classes that cannot be chosen, but that the rules must recognise."""
    default_classes: tuple[int, ...] = ()
    """Those that are scored unless others are chosen. With none, all are."""
    is_benchmark = True
    """Whether class numbers are the benchmark's, and not the user's."""
    has_one_class = False
    """Whether all boxes are of one class, whatever the files say."""

    @classmethod
    @abstractmethod
    def find(cls, root: Path) -> list[Source]:
        """The sequences under a folder; none if it has another layout."""

    def read(self, path: Path, request: Request) -> Annotations:
        """Read a file by its content. Only a benchmark with files of a kind of its own has more to do."""
        return read_annotations(path, request)

    def usable(self, annotations: Annotations, request: Request) -> BoolArray:
        """(rows,) those that the benchmark reads at all. Warns of the others."""
        return with_area(annotations)

    @abstractmethod
    def truth(self, annotations: Annotations, classes: tuple[int, ...], source: Source) -> Truth:
        """The truth, with what the rules need: which rows are scored, distractors and ignored regions.

        Args:
            annotations: The usable rows in the file's order, with the benchmark's class and frame numbers.
            classes: Those to score. With none, all are.
            source: With the image size, if that is stated anywhere.
        """

    def result_files(self, name: str) -> list[str]:
        """The names of the files that `write_results` writes."""
        return [f"{name}.txt"]

    def own_results(self, folder: Path, name: str) -> Path | None:
        """A sequence's results in this folder, if they are there under a name that only this benchmark uses."""
        return None


def existing(*paths: Path) -> Path | None:
    """The first of these that is a file."""
    return next((path for path in paths if path.is_file()), None)


def title_of(name: str, detector: str) -> str:
    """The title in a layout that has a folder for each detector: jumpy/street-1."""
    return name if detector == DEFAULT_DETECTOR else f"{detector}/{name}"
