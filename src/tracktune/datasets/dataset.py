"""Opens a folder of data: tells its format, chooses its sequences and reads them."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracktune.core.content import digest_files
from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.frames import open_frames
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence, Truth
from tracktune.datasets import mot
from tracktune.datasets.detrac import Detrac
from tracktune.datasets.format import Format, Source
from tracktune.datasets.mots import KittiMots, Mots
from tracktune.datasets.numbering import Files, number_frames
from tracktune.datasets.table import Table
from tracktune.datasets.visdrone import VisDrone, VisDrone2018

log = logging.getLogger(__name__)

FORMATS: dict[str, type[Format]] = {
    each.rules.name: each for each in (mot.Mot15, mot.Mot17, mot.Mot20, Detrac, VisDrone, VisDrone2018, Mots, KittiMots)
}
LAYOUT_HINT = (
    "Expected NAME/gt/gt.txt and NAME/det/det.txt, or gt/NAME.txt and det/NAME.txt, or a benchmark's own layout."
)
# Five or nine numbers, then a run-length code.
MASK_ROW = re.compile(
    rb"^(?:[-\d.e+]+[ \t,]+){5}(?:(?:[-\d.e+]+[ \t,]+){4})?(?=\S*[<-df-o])[0-o]{4,}\r?$", re.MULTILINE
)


@dataclass(frozen=True)
class Data:
    """Which data to use. Empty tuples mean all detectors, all sequences and the format's usual classes."""

    path: Path | str
    format: str | None = None
    detectors: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()
    classes: tuple[str | int, ...] = ()
    frames: Path | str | None = None
    """A folder of images or a video; `{sequence}` stands for the sequence's name."""
    frame_offset: int | None = None
    """Added to the frame numbers of detections and results to give those of the truth."""


class Dataset:
    def __init__(self, data: Data | Path | str, skip_missing: bool = False) -> None:
        self.data = data if isinstance(data, Data) else Data(data)
        self.path = Path(self.data.path).expanduser()
        self.skipped: list[str] = []
        self._skip_missing = skip_missing
        kind, self.all_sources = _find(self.path, self.data.format)
        self.format = kind(self.data.classes)
        self.rules = kind.rules
        self.sources = self._with_frames(self._choose(self.all_sources))
        self._truths: dict[str, Truth] = {}

    @property
    def detectors(self) -> list[str]:
        return list(dict.fromkeys(source.detector for source in self.sources))

    def missing(self, what: str, hint: str) -> None:
        """Refuse something that the data lacks, or note it if that was asked for."""
        if not self._skip_missing:
            raise InputError(f"{self.path} has no {what}. {hint}")
        self.skipped.append(what)

    def _choose(self, sources: list[Source]) -> list[Source]:
        detectors = {source.detector for source in sources}
        for name in self.data.detectors:
            if name not in detectors:
                self.missing(f"detector {name}", suggest(name, sorted(detectors)))
        sources = [source for source in sources if source.detector in (self.data.detectors or detectors)]
        names = {name for source in sources for name in (source.name, source.title)}
        for name in self.data.sequences if sources else ():
            if name not in names:
                self.missing(f"sequence {name}", suggest(name, dict.fromkeys(source.name for source in sources)))
        sources = [source for source in sources if {source.name, source.title} & set(self.data.sequences or names)]
        if not sources:
            raise InputError(f"{self.path} has nothing of what was asked for: no {listing(self.skipped)}.")
        return sources

    def _with_frames(self, sources: list[Source]) -> list[Source]:
        if self.data.frames is None:
            return sources
        pattern = str(Path(self.data.frames).expanduser())
        if "{sequence}" not in pattern and len({source.name for source in sources}) > 1:
            raise InputError(
                f"{pattern} cannot be the frames of several sequences. "
                "Put {sequence} in the path, or choose one with --sequence."
            )
        placed = []
        for source in sources:
            paths = [Path(pattern.replace("{sequence}", name)) for name in (source.title, source.name)]
            path = next((path for path in paths if path.exists()), paths[-1])
            placed.append(
                replace(source, frames=open_frames(path) if path.exists() or not self._skip_missing else None)
            )
        return placed

    def load(self, with_truth: bool = True) -> list[Sequence]:
        """The chosen sequences with their detections."""
        files = []
        for source in self.sources:
            if not source.detections.exists():
                raise InputError(f"{source.title} has no detections: {source.detections} is missing.")
            truth = self._truth(source) if with_truth else None
            files.append(Files(source, truth, self.format.read_detections(source.detections), source.detections))
        return self._finish(files, with_truth)

    def load_truth(self) -> list[Sequence]:
        """The chosen sequences without detections."""
        return self._finish(
            [Files(each, self._truth(each), Rows.empty(), each.detections) for each in self.sources], True
        )

    def load_results(self, paths: dict[Source, Path], with_truth: bool = True) -> list[Sequence]:
        """Sequences whose `detections` are the rows of result files."""
        files = []
        for source, path in paths.items():
            truth = self._truth(source) if with_truth else None
            # The detections matter only where they settle the length or the first frame.
            settled = source.length and not (truth and len(truth.rows) and truth.rows.frame[0] == 0)
            beside = (
                None if settled or not source.detections.is_file() else self.format.read_detections(source.detections)
            )
            files.append(Files(source, truth, self.format.read_results(path), path, beside))
        return self._finish(files, with_truth)

    def _truth(self, source: Source) -> Truth:
        if source.truth is None:
            raise InputError(f"{source.title} in {self.path} has no truth, so it can be tracked but not scored.")
        # MOT17 has each truth file three times.
        key = source.name + digest_files([source.truth])
        if key not in self._truths:
            self._truths[key] = self.format.read_truth(source.truth, source)
        return self._truths[key]

    def _finish(self, files: list[Files], with_truth: bool) -> list[Sequence]:
        truths = [each.truth for each in files if each.truth]
        if with_truth and not any(truth.scored.any() for truth in truths):
            raise InputError(f"{files[0].source.truth}: {self._why_nothing_is_scored([each.rows for each in truths])}")
        return number_frames(files, self.format, self.data.frame_offset)

    def _why_nothing_is_scored(self, truths: list[Rows]) -> str:
        found = np.unique(np.concatenate([rows.category for rows in truths]))
        if not len(found):
            return "the truth has no rows, so there is nothing to score."
        if set(found) & {*self.format.classes, -1} or not self.format.classes:
            return f"nothing is left to score: column 7 is 0, which means ignore. Classes found: {listing(found, 30)}."
        return (
            f"nothing is left to score. The {self.rules.name} rules score class {listing(self.format.classes)}, "
            f"but the truth has class {listing(found, 30)}. Choose with --class."
        )


def _find(root: Path, name: str | None) -> tuple[type[Format], list[Source]]:
    if name is not None and name not in FORMATS:
        raise InputError(f"{name} is not a format. {suggest(name, FORMATS)}")
    if not root.is_dir():
        raise InputError(
            f"{root}: {'this is a file; name the folder of the data' if root.exists() else 'no such folder'}."
        )
    kind = FORMATS[name] if name else _tell_format(root)
    sources = kind.find(root)
    if not sources:
        splits = [root / split for split in ("train", "val", "test") if (root / split).is_dir()]
        hint = f"Did you mean {splits[0]}?" if splits else LAYOUT_HINT
        raise InputError(f"{root}: found no {f'{name} ' if name else ''}sequences. {hint}")
    if name is None:
        log.info("Format: %s (told from the layout; --format overrides it).", kind.rules.name)
    return kind, sources


def _tell_format(root: Path) -> type[Format]:
    sources = mot.Mot17.find(root)
    if not sources:
        if (root / "instances_txt").is_dir() or (root / "image_02").is_dir():
            return KittiMots
        return Detrac if Detrac.find(root) else VisDrone
    truths = [source.truth for source in sources if source.truth]
    with (truths[0] if truths else sources[0].detections).open("rb") as file:
        if MASK_ROW.search(file.read(1 << 14)):
            return Mots
    if any(source.name.startswith("MOT20") for source in sources):
        return mot.Mot20
    if not truths or any(mot.classes_in(Table(path, mot.TRUTH)) is not None for path in truths):
        return mot.Mot17
    return mot.Mot15
