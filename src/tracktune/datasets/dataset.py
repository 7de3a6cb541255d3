"""Opens some data: tells its format, chooses its sequences and reads them."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.files import entries
from tracktune.core.frame_sources import open_frames
from tracktune.core.frames import Frames
from tracktune.core.rows import Rows
from tracktune.core.sequence import Sequence
from tracktune.datasets.assembly import Assembler, Read
from tracktune.datasets.benchmark_numbers import have_benchmark_numbers
from tracktune.datasets.data import Data, detection_columns, named_columns, read_seqmap
from tracktune.datasets.fit.check import Given, check_fit
from tracktune.datasets.format import Format, Source
from tracktune.datasets.frame_range import FrameRange
from tracktune.datasets.holdings import SUFFIXES
from tracktune.datasets.layouts import FLAT_FRAME_FOLDERS, one_file
from tracktune.datasets.mot import Custom
from tracktune.datasets.numbering import evident_offset, number_frames
from tracktune.datasets.offset import without_rows_moved_out
from tracktune.datasets.overrides import filled_in, with_given_detections, with_given_truth
from tracktune.datasets.presets import FORMATS, format_named, has_mot_names, tell_files, tell_layout, tell_rules
from tracktune.datasets.readers.annotations import Annotations, Purpose
from tracktune.datasets.readers.reading import holds_yolo_labels
from tracktune.datasets.second_detections import warn_if_unrelated, with_second_detections
from tracktune.datasets.source_reader import SourceReader
from tracktune.datasets.truth_classes import TruthClasses, classes_in
from tracktune.datasets.writers import ClassCells

__all__ = ["FORMATS", "Data", "Dataset"]

log = logging.getLogger(__name__)

LAYOUT_HINT = (
    "Expected NAME/gt/gt.txt and NAME/det/det.txt, or gt/NAME.txt and det/NAME.txt, or a benchmark's own layout. "
    "--truth and --detections name files that lie elsewhere."
)


class Dataset:
    """The files that a `Data` chooses. Making one finds them; the `load` methods read them.

    With `checks_fit`, those refuse detections and results that do not fit the truth that they are to be scored on.

    Attributes:
        all_sources: Every sequence and detector in the data.
        sources: Those that were chosen.
        rules: The format's. A sequence's own may differ in `per_class`, by the classes that are scored.
        result_classes: By the title of each sequence that was loaded, what its result file is to call the classes.
        detector_classes: For each detector that was loaded, its own classes that are used, if they were chosen.
        skipped: What was asked for but is not there. Unless `skip_missing` is given, that is refused instead.
    """

    def __init__(self, data: Data | Path | str, skip_missing: bool = False, *, checks_fit: bool = True) -> None:
        self.data = data if isinstance(data, Data) else Data(data)
        self.path = Path(self.data.path).expanduser()
        self.skipped: list[str] = []
        self.result_classes: dict[str, Mapping[int, ClassCells]] = {}
        self.detector_classes: dict[str, tuple[int | str, ...]] = {}
        self._skip_missing = skip_missing
        self._checks_fit = checks_fit
        self._frame_range = FrameRange.parse(self.data.frame_range)
        self._seqmap = read_seqmap(self.data.seqmap)
        self._wanted = list(self.data.sequences or self._seqmap)
        kind, self.all_sources = _find(self.path, self.data, self._wanted)
        chosen = [self._with_listed_length(source) for source in self._choose(self.all_sources)]
        self.sources = self._with_frames(chosen)
        self._reader = SourceReader(self.data, kind())
        if self.data.format is None:
            if kind is Custom:  # the formats that share its layouts read files as it does
                kind = tell_rules(self.all_sources, self._readable_truths(self._with_unchosen()))
            log.info("Format: %s (told from the layout; --format overrides it).", kind.rules.name)
        self.format = kind()
        self.rules = kind.rules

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
        if self._wanted and sources:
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
        for name in self._wanted:
            if name not in names and name not in titles:
                self.missing(f"sequence {name}", suggest(name, names))
        chosen = set(self._wanted)
        return [source for source in sources if source.name in chosen or source.title in chosen]

    def _with_listed_length(self, source: Source) -> Source:
        length = self._seqmap.get(source.title) or self._seqmap.get(source.name)
        if length is None or source.length:
            return source
        return replace(source, length=length, info=Path(self.data.seqmap or ""))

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
        path = filled_in(Path(pattern), source.title)
        if not path.exists():
            path = filled_in(Path(pattern), source.name)
        if self._skip_missing and not path.exists():
            return None
        return open_frames(path)

    def load(self, with_truth: bool = True) -> list[Sequence]:
        """The chosen sequences with their detections, in the order of `sources`."""
        if self.data.second_detections is not None:  # only now, since a config may have narrowed the detectors
            given = Path(self.data.second_detections).expanduser()
            self.sources = with_second_detections(self.sources, self.all_sources, given, detection_columns(self.data))
        reads = []
        for source in self.sources:
            truth = self._truth(source, with_truth)
            detections = self._reader.detections(source, truth)
            second = self._reader.second_detections(source, truth)
            reads.append(Read(source, truth, detections, source.detections, second_detections=second))
        sequences = self._sequences(reads, with_truth)
        if self._checks_fit:
            warn_if_unrelated(sequences)
        return sequences

    def load_truth(self) -> list[Sequence]:
        """The chosen sequences without detections."""
        reads = [Read(source, self._reader.truth(source), None, source.detections) for source in self.sources]
        return self._sequences(reads, with_truth=True)

    def load_results(self, paths: dict[Source, Path], with_truth: bool = True) -> list[Sequence]:
        """Sequences whose `detections` are the rows of these result files."""
        reads = []
        for source, path in paths.items():
            truth = self._truth(source, with_truth)
            detections = self._detections_for_numbering(source, truth)
            results = self._reader.results(path, source, truth)
            reads.append(Read(source, truth, results, path, are_results=True, detections_beside=detections))
        return self._sequences(reads, with_truth)

    def _sequences(self, reads: list[Read], with_truth: bool) -> list[Sequence]:
        """Every `load` method ends here. Each `Files` has the `Annotations` that its sequence was made from."""
        reads = [self._with_what_files_state(read) for read in reads]
        classes = self._truth_classes(reads)
        assembler = Assembler(self._options_for(reads, classes), self.format, classes, with_truth)
        # The truth also settles where a range of frames lies, which must be the same for `track` as for `eval`.
        all_files = assembler.assemble(reads, keeps_truth=with_truth or self._frame_range.is_window)
        self.result_classes = {files.source.title: files.result_classes for files in all_files}
        self.detector_classes = assembler.detector_classes
        offset = self.data.frame_offset
        if offset:
            all_files = without_rows_moved_out(all_files, self.format, offset)
        elif offset is None:
            offset = evident_offset(all_files, self.format)
        sequences = number_frames(all_files, self.format, offset)
        sequences = self._frame_range.apply(sequences, all_files, offset)
        if with_truth:
            self._frame_range.require_truth(sequences)
        if with_truth and self._checks_fit:
            purpose = Purpose.RESULTS if reads[0].are_results else Purpose.DETECTIONS
            given = Given(purpose, self.data.frame_offset, self.data.frame_range, applied_offset=offset or 0)
            check_fit(sequences, all_files, given)
        return sequences

    def _options_for(self, reads: list[Read], classes: TruthClasses | None) -> Data:
        """Without the detector's names and map, for results that have the benchmark's own class numbers."""
        has_own_numbers = self.format.is_benchmark and self.format.rules.per_class
        has_options = self.data.class_names is not None or bool(self.data.class_map)
        if not (has_own_numbers and has_options and reads[0].are_results):
            return self.data
        if not have_benchmark_numbers(reads, self.data, self.format, classes):
            return self.data
        log.warning("The results have the benchmark's class numbers, so --class-names and --class-map are not used.")
        return replace(self.data, class_names=None, class_map=())

    def _truth(self, source: Source, is_scored: bool) -> Annotations | None:
        """Truth that is not scored may still name the classes, and give the image size and COCO's images."""
        if is_scored or (source.truth and self._frame_range.is_window):
            return self._reader.truth(source)
        is_needed = not self._has_fixed_classes or source.detections.suffix.lower() not in (".txt", ".csv")
        return self._reader.truth_if_readable(source) if is_needed else None

    def _with_what_files_state(self, read: Read) -> Read:
        source = self._reader.with_what_files_state(read.source, read.truth, read.rows)
        self._reader.warn_of_unused_size(source)
        return read._replace(source=source)

    def _detections_for_numbering(self, source: Source, truth: Annotations | None) -> Rows | None:
        """Beside results, the detections are read only where they may settle the length or the first frame."""
        truth_counts_from_zero = truth is not None and truth.rows.frame.min(initial=1) == 0
        if source.length and not truth_counts_from_zero:
            return None
        try:
            return self._reader.detections(source, truth, beside_results=True).rows.by_frame()
        except InputError:
            return None  # results can be scored without them

    @property
    def _has_fixed_classes(self) -> bool:
        """Whether the data is the benchmark's own, so that no truth need be read to know its classes."""
        is_distinctive = self.format.rules.per_class or self.format.has_one_class or has_mot_names(self.sources)
        return self.format.is_benchmark and is_distinctive

    def _truth_classes(self, reads: list[Read]) -> TruthClasses | None:
        """A user's classes are those of all sequences, so that choosing some changes no sequence's score."""
        truths = list({id(read.truth): read.truth for read in reads if read.truth}.values())
        if not self.format.is_benchmark:
            truths = list(self._readable_truths(self._with_unchosen()))
        if not truths:
            return None
        has_distractors = any(len(classes_in(truth.rows.category)) > 1 for truth in truths)
        return TruthClasses(truths, self.format, uses_benchmark_names=self._has_fixed_classes or has_distractors)

    def _with_unchosen(self) -> list[Source]:
        """All sources in their order, of which the chosen ones have what the options add."""
        chosen = {source.title: source for source in self.sources}
        return [chosen.get(source.title, source) for source in self.all_sources]

    def _readable_truths(self, sources: list[Source]) -> Iterator[Annotations]:
        seen = set()
        for source in sources:
            truth = self._reader.truth_if_readable(source)
            if truth and id(truth) not in seen:
                seen.add(id(truth))
                yield truth


def _find(root: Path, data: Data, wanted: list[str]) -> tuple[type[Format], list[Source]]:
    """The format, told from the layout unless it is named, and the sequences that it and the options give."""
    kind = format_named(data.format) if data.format is not None else None
    if not root.exists():
        raise InputError(f"{root}: no such folder.")
    if root.is_dir():
        kind, sources = (kind, kind.find(root)) if kind else tell_layout(root)
    elif root.suffix.lower() in SUFFIXES:
        sources = one_file(root)
    else:
        raise InputError(f"{root}: name the folder of the data, or a text, zip, XML or JSON file of truth.")
    frame_folders = [root / name for name in FLAT_FRAME_FOLDERS] if root.is_dir() else [root.parent]
    columns = named_columns(data.columns)
    if data.truth is not None:
        path = Path(data.truth).expanduser()
        sources = with_given_truth(sources, path, wanted, frame_folders, columns.get(Purpose.TRUTH, ()))
    if data.detections is not None:
        path = Path(data.detections).expanduser()
        sources = with_given_detections(sources, path, wanted, frame_folders, detection_columns(data))
    if not sources:
        sought = f"{data.format} sequences" if data.format else "sequences"
        raise InputError(f"{root}: found no {sought}. {_hint(root)}")
    if kind is None or (kind is Custom and data.format is None):
        kind = tell_files(sources)
    return kind, sources


def _hint(root: Path) -> str:
    splits = [root / split for split in ("train", "val", "test") if (root / split).is_dir()]
    if splits:
        return f"Did you mean {splits[0]}?"
    if holds_yolo_labels(root):
        return f"It holds YOLO labels. If they are detections, add --detections {root}."
    unread = [path for path in entries(root / "gt") + entries(root / "det") if path.is_file()]
    if unread:
        return f"{unread[0]} is in no format that is read. {LAYOUT_HINT}"
    loose = [path for folder in (root, root / "annotations") for path in entries(folder) if path.suffix in SUFFIXES]
    return f"If {loose[0]} is truth, name it or its folder with --truth. {LAYOUT_HINT}" if loose else LAYOUT_HINT
