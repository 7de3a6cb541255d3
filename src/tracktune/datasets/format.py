"""What a format has to provide. Readers return rows sorted by frame, numbered as in the file."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from tracktune.core.errors import InputError, suggest
from tracktune.core.frames import Frames
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth, without_detector_folder

DEFAULT_DETECTOR = "default"


@dataclass(frozen=True)
class Source:
    """Where the files of one sequence and detector are, and what the layout says about it."""

    name: str
    title: str
    detector: str
    truth: Path | None
    detections: Path
    """Where they belong; the file may be missing."""
    frames: Frames | None = None
    info: Path | None = None
    length: int | None = None
    size: tuple[int, int] | None = None
    rate: float | None = None


class Format(ABC):
    rules: Rules
    first_frame = 1
    class_numbers: Mapping[str, int] = MappingProxyType({})
    default_classes: tuple[int, ...] = ()

    def __init__(self, classes: tuple[str | int, ...] = ()) -> None:
        self.classes_were_chosen = bool(classes)
        self.classes = tuple(sorted({self._class_number(name) for name in classes})) or self.default_classes

    def _class_number(self, name: str | int) -> int:
        text = str(name).strip().lower()
        if text in self.class_numbers:
            return self.class_numbers[text]
        if text.isdecimal() and (not self.rules.per_class or int(text) in self.class_numbers.values()):
            return int(text)
        hint = suggest(text, self.class_numbers) if self.class_numbers else "It has one class."
        raise InputError(f"{name!r} is not a class of the {self.rules.name} format. {hint}")

    @classmethod
    @abstractmethod
    def find(cls, root: Path) -> list[Source]:
        """The sequences under a folder; none if it has another layout."""

    @abstractmethod
    def read_truth(self, path: Path, source: Source) -> Truth: ...

    @abstractmethod
    def read_detections(self, path: Path) -> Rows: ...

    @abstractmethod
    def read_results(self, path: Path) -> Rows: ...

    @abstractmethod
    def write_results(self, rows: Rows, folder: Path, name: str, length: int, speed: float) -> None:
        """`speed` is in frames per second."""

    def find_results(self, folder: Path, name: str) -> Path | None:
        return existing(folder / f"{name}.txt", folder / f"{name}.csv")

    def result_name(self, source: Source) -> str:
        return without_detector_folder(source.title)


def existing(*paths: Path) -> Path | None:
    return next((path for path in paths if path.is_file()), None)


def title_of(name: str, detector: str) -> str:
    return name if detector == DEFAULT_DETECTOR else f"{detector}/{name}"
