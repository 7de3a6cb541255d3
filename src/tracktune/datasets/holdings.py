"""Finds out which sequences a file, or a folder of files, holds."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from tracktune.core.errors import InputError
from tracktune.core.files import entries
from tracktune.datasets.readers.input_file import InputFile
from tracktune.datasets.readers.reading import holds_yolo_labels, sequences_in

SUFFIXES = (".txt", ".csv", ".zip", ".xml", ".json")
OTHER_SUFFIXES = (
    *(".tsv", ".jsonl", ".ndjson", ".xlsx", ".xls", ".ods", ".parquet", ".feather"),
    *(".npy", ".npz", ".pkl", ".pickle", ".mat", ".h5", ".gz", ".tar", ".tgz", ".7z", ".rar"),
)
"""Such a file stands in where a sequence has no other, so that it is read or refused, and not reported as missing."""
COMPANIONS = ("labels.txt", "classes.txt", "dataset_meta.json", "readme.txt")
"""Files that lie among those of sequences, but hold no boxes."""


@dataclass
class Holdings:
    """The file, or the folder of labels, of each sequence.

    Attributes:
        paths: By the sequence's name. Two for one sequence are refused once it is asked for.
        aliases: For a file with one sequence, what the file calls that, by the file's own name.
    """

    paths: dict[str, list[Path]] = field(default_factory=dict)
    aliases: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.paths)

    def add(self, name: str, path: Path) -> None:
        """Note that this file or folder has this sequence."""
        self.paths.setdefault(name, []).append(path)

    def add_file(self, path: Path, inner_names: list[str]) -> None:
        """A file with several sequences names them itself. Any other is named for its sequence."""
        if len(inner_names) > 1:
            for name in inner_names:
                self.add(name, path)
            return
        self.add(path.stem, path)
        if inner_names and inner_names[0] != path.stem:
            self.aliases[path.stem] = inner_names[0]

    def key_of(self, *names: str | None) -> str | None:
        """What a sequence that has these names is called here."""
        by_alias = {alias: name for name, alias in self.aliases.items()}
        for name in names:
            if name in self.paths:
                return name
        return next((by_alias[name] for name in names if name in by_alias), None)

    def path_of(self, *names: str | None) -> Path | None:
        """The file or folder of the sequence that has these names."""
        key = self.key_of(*names)
        return None if key is None else the_one(self.paths[key], key)

    def labels_of_images(self) -> Path | None:
        """A folder of labels such as 000001.txt, which name no video, if that is all there is."""
        paths = [path for paths in self.paths.values() for path in paths]
        return paths[0] if len(paths) == 1 and paths[0].is_dir() and not sequences_in(paths[0]) else None


def the_one(paths: list[Path], name: str) -> Path | None:
    """The only file of a sequence, if it has any."""
    if len(paths) > 1:
        raise InputError(f"{paths[0]} and {paths[1]} both hold the sequence {name}. Remove one of them.")
    return paths[0] if paths else None


def files_called(folder: Path, stem: str) -> list[Path]:
    """The files of this name in the formats that are read, or else the first in another."""
    try:
        names = set(os.listdir(folder))  # noqa: PTH208 (far quicker than a Path for each name or each suffix)
    except OSError:
        return []
    files = [folder / name for suffix in SUFFIXES if (name := stem + suffix) in names]
    others = [folder / name for suffix in OTHER_SUFFIXES if (name := stem + suffix) in names]
    return files or others[:1]


def holdings_of(path: Path, columns: tuple[str, ...] = ()) -> Holdings:
    """What a file holds, or the files and YOLO labels in a folder. `columns` are those of tables without a header."""
    holdings = Holdings()
    if path.is_file():
        holdings.add_file(path, _inner_names(path, columns))
        return holdings
    files = [file for file in entries(path) if file.name.lower() not in COMPANIONS and file.is_file()]
    if holds_yolo_labels(path):
        labels = path / "labels" if holds_yolo_labels(path / "labels") else path
        for name in sequences_in(labels) or [path.resolve().name]:
            holdings.add(name, labels)
        if labels == path:
            files = [file for file in files if file.suffix.lower() != ".txt"]
    for file in files:
        if file.suffix.lower() in SUFFIXES:
            holdings.add_file(file, [] if file.suffix.lower() == ".txt" else _inner_names(file, columns))
    for file in files:
        if file.suffix.lower() in OTHER_SUFFIXES and file.stem not in holdings.paths:
            holdings.add(file.stem, file)
    return holdings


def _inner_names(path: Path, columns: tuple[str, ...]) -> list[str]:
    try:
        return sequences_in(path, columns)
    except InputError:
        return []  # it is refused when it is read, and may not be wanted at all


def is_coco_results(path: Path) -> bool:
    """Such a file names only images, and so may serve every sequence of a COCO truth."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    head = InputFile(path).head()
    return head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[") and b'"image_id"' in head


def coco_results_among(holdings: Holdings, names: set[str]) -> dict[str, Path]:
    """The files of COCO results that are named for none of these sequences, by their own names."""
    return {name: paths[0] for name, paths in holdings.paths.items() if name not in names and is_coco_results(paths[0])}
