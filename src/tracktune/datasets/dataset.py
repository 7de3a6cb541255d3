"""Opens a folder of data: tells its format, chooses its sequences and reads them."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tracktune.core.arrays import NONE
from tracktune.core.content import digest_files
from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.frame_sources import open_frames
from tracktune.core.frames import Frames
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence, Truth
from tracktune.datasets import mot
from tracktune.datasets.detrac import Detrac
from tracktune.datasets.format import Format, Source
from tracktune.datasets.frame_range import FrameRange
from tracktune.datasets.mots import KittiMots, Mots
from tracktune.datasets.numbering import Files, number_frames
from tracktune.datasets.readers.table import Table
from tracktune.datasets.visdrone import VisDrone, VisDrone2018

log = logging.getLogger(__name__)

FORMATS: dict[str, type[Format]] = {
    kind.rules.name: kind for kind in (mot.Mot15, mot.Mot17, mot.Mot20, Detrac, VisDrone, VisDrone2018, Mots, KittiMots)
}
LAYOUT_HINT = (
    "Expected NAME/gt/gt.txt and NAME/det/det.txt, or gt/NAME.txt and det/NAME.txt, or a benchmark's own layout."
)
# Five or nine numbers, then a run-length code.
MASK_ROW = re.compile(
    rb"^(?:[-\d.e+]+[ \t,]+){5}(?:(?:[-\d.e+]+[ \t,]+){4})?(?=\S*[<-df-o])[0-o]{4,}\r?$", re.MULTILINE
)
SAMPLE_BYTES = 1 << 14
"""How much of a file is searched for such a row."""


@dataclass(frozen=True)
class Data:
    """Which data to use: a folder, and what to take from it.

    Wherever a `Data` is accepted, a path alone is too, and means all that is in the folder. Nothing is read or checked
    until the data is used.

    Attributes:
        path: The folder of a data set, or of one sequence.
        format: One of `mot15`, `mot17`, `mot20`, `detrac`, `visdrone`, `visdrone2018`, `mots` and `kitti-mots`. It
            decides how files are read and how they are scored. With None, it is told from the layout.
        detectors: The detectors to use, such as `("FRCNN",)`. With none, all are used.
        sequences: The sequences to use, each with or without its detector: `MOT17-02-FRCNN` or `MOT17-02`. With none,
            all are used.
        classes: The classes to track and score, by name or number. With none, those that the benchmark scores.
        frames: A folder of images or a video, where the layout has none or others are wanted. `{sequence}` in the
            path stands for the sequence's name.
        frame_offset: Added to the frame numbers of detections and results to give those of the truth. With None,
            files are refused if only one of them counts from 0.
        truth: A file or folder of truth, in the place of the layout's. `{sequence}` stands for the sequence's name.
        detections: A file or folder of detections, in the same way.
        size: The images' width and height, as `"1920x1080"` or a pair, where neither frames nor files give them.
        class_names: Names for the class numbers of detections and results, whose classes are then matched to the
            truth's by name: a YOLO `data.yaml`, a file with a name on each line, the word `coco`, or a mapping from
            numbers to names.
        class_map: Entries `"FROM=TO"`. FROM is a class of the detections or results, and TO one of the truth.
        merge_classes: Score the chosen classes as one.
        frame_range: The frames to use: `"301:600"` (both ends included), `half-train`, `half-val`, `all`, or
            `labelled`, which tracks every frame and scores those that have truth.
        seqmap: TrackEval's list of the sequences to use.
        columns: The names of the columns of a table without a header, such as `"frame,x1,y1,x2,y2,score"`. They
            describe the results where results are scored, and else the detections. An entry that begins with
            `truth=`, `detections=` or `results=` describes those files; give several entries in a tuple.

    Example:
        >>> data = tracktune.Data("MOT17/train", detectors=("FRCNN",), sequences=("MOT17-02", "MOT17-04"))
        >>> evaluation = tracktune.evaluate(data, "results")
    """

    path: Path | str
    format: str | None = None
    detectors: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()
    classes: tuple[str | int, ...] = ()
    frames: Path | str | None = None
    frame_offset: int | None = None
    truth: Path | str | None = None
    detections: Path | str | None = None
    size: str | tuple[int, int] | None = None
    class_names: Path | str | Mapping[int, str] | None = None
    class_map: tuple[str, ...] = ()
    merge_classes: bool = False
    frame_range: str | None = None
    seqmap: Path | str | None = None
    columns: str | tuple[str, ...] = ()


def paths_among(options: Mapping[str, object]) -> dict[str, Path | str]:
    """Those of a `Data`'s options that name a file or folder."""
    paths = {key: options.get(key) for key in ("path", "frames", "truth", "detections", "class_names", "seqmap")}
    if paths["class_names"] == "coco":
        del paths["class_names"]
    return {key: path for key, path in paths.items() if path and isinstance(path, Path | str)}


class Dataset:
    """The files that a `Data` chooses. Making one finds them; the `load` methods read them.

    Attributes:
        all_sources: Every sequence and detector in the folder.
        sources: Those that were chosen.
        skipped: What was asked for but is not there. Unless `skip_missing` is given, that is refused instead.
    """

    def __init__(self, data: Data | Path | str, skip_missing: bool = False) -> None:
        self.data = data if isinstance(data, Data) else Data(data)
        self.path = Path(self.data.path).expanduser()
        self.skipped: list[str] = []
        self._skip_missing = skip_missing
        self._frame_range = FrameRange.parse(self.data.frame_range)
        kind, self.all_sources = _find(self.path, self.data.format)
        self.format = kind(self.data.classes)
        self.rules = kind.rules
        self.sources = self._with_frames(self._choose(self.all_sources))
        self._truths: dict[str, Truth] = {}

    @property
    def detectors(self) -> list[str]:
        """Those of the chosen sources, in their order."""
        return list(dict.fromkeys(source.detector for source in self.sources))

    def missing(self, what: str, hint: str) -> None:
        """Refuse something that the data lacks, or note it if that was asked for."""
        if not self._skip_missing:
            raise InputError(f"{self.path} has no {what}. {hint}")
        self.skipped.append(what)

    def _choose(self, sources: list[Source]) -> list[Source]:
        if self.data.detectors:
            sources = self._of_chosen_detectors(sources)
        if self.data.sequences and sources:
            sources = self._of_chosen_sequences(sources)
        if not sources:
            raise InputError(f"{self.path} has nothing of what was asked for: no {listing(self.skipped)}.")
        return sources

    def _of_chosen_detectors(self, sources: list[Source]) -> list[Source]:
        detectors = sorted({source.detector for source in sources})
        for name in self.data.detectors:
            if name not in detectors:
                self.missing(f"detector {name}", suggest(name, detectors))
        return [source for source in sources if source.detector in self.data.detectors]

    def _of_chosen_sequences(self, sources: list[Source]) -> list[Source]:
        names = dict.fromkeys(source.name for source in sources)
        titles = {source.title for source in sources}
        for name in self.data.sequences:
            if name not in names and name not in titles:
                self.missing(f"sequence {name}", suggest(name, names))
        chosen = set(self.data.sequences)
        return [source for source in sources if source.name in chosen or source.title in chosen]

    def _with_frames(self, sources: list[Source]) -> list[Source]:
        if self.data.frames is None:
            return sources
        pattern = str(Path(self.data.frames).expanduser())
        if "{sequence}" not in pattern and len({source.name for source in sources}) > 1:
            raise InputError(
                f"{pattern} cannot be the frames of several sequences. "
                "Put {sequence} in the path, or choose one with --sequence."
            )
        return [replace(source, frames=self._open_frames(source, pattern)) for source in sources]

    def _open_frames(self, source: Source, pattern: str) -> Frames | None:
        path = Path(pattern.replace("{sequence}", source.title))
        if not path.exists():
            path = Path(pattern.replace("{sequence}", source.name))
        if self._skip_missing and not path.exists():
            return None
        return open_frames(path)

    def load(self, with_truth: bool = True) -> list[Sequence]:
        """The chosen sequences with their detections, in the order of `sources`."""
        all_files = []
        for source in self.sources:
            if not source.detections.exists():
                raise InputError(f"{source.title} has no detections: {source.detections} is missing.")
            truth = self._needed_truth(source, with_truth)
            detections = self.format.read_detections(source.detections)
            all_files.append(Files(source, truth, rows=detections, rows_path=source.detections))
        return self._sequences(all_files, with_truth)

    def load_truth(self) -> list[Sequence]:
        """The chosen sequences without detections."""
        all_files = [
            Files(source, self._truth(source), rows=Rows.empty(), rows_path=source.detections)
            for source in self.sources
        ]
        return self._sequences(all_files, with_truth=True)

    def load_results(self, paths: dict[Source, Path], with_truth: bool = True) -> list[Sequence]:
        """Sequences whose `detections` are the rows of these result files."""
        all_files = []
        for source, path in paths.items():
            truth = self._needed_truth(source, with_truth)
            detections = self._detections_for_numbering(source, truth)
            results = self.format.read_results(path)
            all_files.append(Files(source, truth, rows=results, rows_path=path, detections_beside=detections))
        return self._sequences(all_files, with_truth)

    def _detections_for_numbering(self, source: Source, truth: Truth | None) -> Rows | None:
        """Beside results, the detections are read only where they may settle the length or the first frame."""
        truth_counts_from_zero = truth is not None and len(truth.rows) > 0 and truth.rows.frame[0] == 0
        if source.length and not truth_counts_from_zero:
            return None
        if not source.detections.is_file():
            return None
        return self.format.read_detections(source.detections)

    def _needed_truth(self, source: Source, with_truth: bool) -> Truth | None:
        """The truth also settles where a range of frames lies, which must be the same for `track` as for `eval`."""
        if with_truth or (source.truth and self._frame_range.is_window):
            return self._truth(source)
        return None

    def _truth(self, source: Source) -> Truth:
        if source.truth is None:
            raise InputError(f"{source.title} in {self.path} has no truth, so it can be tracked but not scored.")
        # MOT17 has each truth file three times.
        key = source.name + digest_files([source.truth])
        if key not in self._truths:
            self._truths[key] = self.format.read_truth(source.truth, source)
        return self._truths[key]

    def _sequences(self, all_files: list[Files], with_truth: bool) -> list[Sequence]:
        truths = [files.truth for files in all_files if files.truth]
        if with_truth and not any(truth.scored.any() for truth in truths):
            raise InputError(f"{all_files[0].source.truth}: {self._why_nothing_is_scored(truths)}")
        sequences = number_frames(all_files, self.format, self.data.frame_offset)
        sequences = self._frame_range.apply(sequences, all_files, self.data.frame_offset)
        if with_truth:
            self._frame_range.require_truth(sequences)
        return sequences

    def _why_nothing_is_scored(self, truths: list[Truth]) -> str:
        classes = np.unique(np.concatenate([truth.rows.category for truth in truths]))
        if not len(classes):
            return "the truth has no rows, so there is nothing to score."
        listed = listing(classes, limit=30)
        has_scored_class = not self.format.classes or np.isin(classes, (*self.format.classes, NONE)).any()
        if has_scored_class:
            return f"nothing is left to score: column 7 is 0, which means ignore. Classes found: {listed}."
        return (
            f"nothing is left to score. The {self.rules.name} rules score class {listing(self.format.classes)}, "
            f"but the truth has class {listed}. Choose with --class."
        )


def _find(root: Path, format_name: str | None) -> tuple[type[Format], list[Source]]:
    """The format, told from the layout unless it is named, and the sequences that it finds."""
    if format_name is not None and format_name not in FORMATS:
        raise InputError(f"{format_name} is not a format. {suggest(format_name, FORMATS)}")
    if not root.exists():
        raise InputError(f"{root}: no such folder.")
    if not root.is_dir():
        raise InputError(f"{root}: this is a file; name the folder of the data.")
    kind = FORMATS[format_name] if format_name else _tell_format(root)
    sources = kind.find(root)
    if not sources:
        splits = [root / split for split in ("train", "val", "test") if (root / split).is_dir()]
        hint = f"Did you mean {splits[0]}?" if splits else LAYOUT_HINT
        sought = f"{format_name} sequences" if format_name else "sequences"
        raise InputError(f"{root}: found no {sought}. {hint}")
    if format_name is None:
        log.info("Format: %s (told from the layout; --format overrides it).", kind.rules.name)
    return kind, sources


def _tell_format(root: Path) -> type[Format]:
    sources = mot.Mot17.find(root)
    if not sources:
        if (root / "instances_txt").is_dir() or (root / "image_02").is_dir():
            return KittiMots
        return Detrac if Detrac.find(root) else VisDrone
    truths = [source.truth for source in sources if source.truth]
    sample = truths[0] if truths else sources[0].detections
    with sample.open("rb") as file:
        if MASK_ROW.search(file.read(SAMPLE_BYTES)):
            return Mots
    if any(source.name.startswith("MOT20") for source in sources):
        return mot.Mot20
    if not truths or any(mot.classes_in(Table(path, mot.TRUTH)) is not None for path in truths):
        return mot.Mot17
    return mot.Mot15
