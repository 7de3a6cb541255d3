"""Finds result files, and reads them as tracks."""

import itertools
from pathlib import Path

from tracktune.core.errors import InputError, listing
from tracktune.core.files import entries
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.datasets.data import named_columns
from tracktune.datasets.dataset import Dataset
from tracktune.datasets.format import Source
from tracktune.datasets.holdings import (
    Holdings,
    coco_results_among,
    files_called,
    holdings_of,
    is_coco_results,
    the_one,
)
from tracktune.datasets.readers.annotations import Purpose
from tracktune.datasets.readers.reading import holds_yolo_labels

Output = tuple[Sequence, Tracks]
"""Tracks, and the sequence whose `detections` they point into."""


def find_results(dataset: Dataset, results: Path) -> dict[Source, Path]:
    """The result file of each chosen sequence. Detectors that have no results at all are left out."""
    if not results.exists():
        raise InputError(f"{results}: no such folder of results.")
    finder = _Finder(dataset, results)
    if results.is_file() and not finder.holds_several():
        return {_source_of_one_file(dataset, results): results}
    candidates = {source: finder.find(source) for source in dataset.sources}
    # If there are no results at all, the first sequence is the one that is reported.
    detectors = _detectors_with_results(dataset, candidates) or dataset.detectors
    files = {}
    for source, path in candidates.items():
        if source.detector not in detectors:
            continue
        if path is None:
            raise InputError(
                f"{results} has no result for {source.title}: {finder.why_none(source)}. "
                "Choose what to score with --sequence and --detector."
            )
        files[source] = path
    return files


class _Finder:
    """Looks for a sequence's results by the names of files, and only then into the files."""

    def __init__(self, dataset: Dataset, results: Path) -> None:
        self._dataset = dataset
        self._results = results
        columns = named_columns(dataset.data.columns)
        self._columns = columns.get(Purpose.RESULTS, columns.get(None, ()))
        self._holdings: dict[Path, Holdings] = {}

    def holds_several(self) -> bool:
        """Whether the one file that is given is not just that of one sequence."""
        return len(self._held_in(self._results).paths) > 1 or is_coco_results(self._results)

    def find(self, source: Source) -> Path | None:
        """The file or the folder of labels."""
        names = [name for name in dict.fromkeys((source.short_title, source.name, source.alias)) if name]
        if self._results.is_file():
            return self._held(self._results, names)
        places = (self._results / source.detector, self._results, self._results / "data")  # the last is TrackEval's
        folders = [folder for folder in places if folder.is_dir()]
        for name, folder in itertools.product(names, folders):
            path = self._dataset.format.own_results(folder, name) or the_one(files_called(folder, name), name)
            if path:
                return path
            if holds_yolo_labels(folder / name):
                return folder / name
        return next(filter(None, (self._held(folder, names) for folder in folders)), None)

    def why_none(self, source: Source) -> str:
        """For the message about a sequence that `find` has nothing for."""
        if self._results.is_file():
            return f"it has {listing(self._held_in(self._results).paths)}"
        others = [path for path in entries(self._results) if path.stem == source.short_title and path.is_file()]
        return f"{others[0].name} is in no format that is read" if others else f"expected {source.short_title}.txt"

    def _held(self, place: Path, names: list[str]) -> Path | None:
        holdings = self._held_in(place)
        if path := holdings.path_of(*names):
            return path
        all_names = {source.name for source in self._dataset.all_sources}
        if coco_results := coco_results_among(holdings, all_names):
            return the_one(list(coco_results.values()), names[0])
        has_one_sequence = len({source.name for source in self._dataset.sources}) == 1
        return holdings.labels_of_images() if has_one_sequence else None

    def _held_in(self, place: Path) -> Holdings:
        if place not in self._holdings:
            self._holdings[place] = holdings_of(place, self._columns)
        return self._holdings[place]


def _source_of_one_file(dataset: Dataset, path: Path) -> Source:
    """The one chosen sequence, with the detector that the file is named for, or else with the first."""
    if len({source.name for source in dataset.sources}) > 1:
        raise InputError(f"{path} is one file, but the data has several sequences. Choose one with --sequence.")
    chosen = dataset.sources[0].name
    names = {path.stem} if path.stem == chosen else {path.stem, *holdings_of(path).aliases.values()}
    for source in dataset.all_sources:
        if source.name != chosen and names & {source.name, source.title}:
            raise InputError(f"{path} is named for another sequence than {chosen}. Choose that one, or rename it.")
    for source in dataset.sources:
        if source.title in names:
            return source
    return dataset.sources[0]


def _detectors_with_results(dataset: Dataset, candidates: dict[Source, Path | None]) -> list[str]:
    """Files that do not name their detector fit every one, and are scored once, with the first."""
    detectors = []
    claimed: set[tuple[Path, str]] = set()
    for detector in dataset.detectors:
        own = [(source, path) for source, path in candidates.items() if path and source.detector == detector]
        paths = {(path, _name_in_zip(source, path)) for source, path in own}
        if paths - claimed:
            detectors.append(detector)
            claimed |= paths
    return detectors


def _name_in_zip(source: Source, path: Path) -> str:
    """One zip may have a file for each of MOT17's detectors."""
    return source.short_title if path.suffix.lower() == ".zip" and is_named_for(source.short_title, path) else ""


def is_named_for(title: str, path: Path) -> bool:
    """Whether a result file, or one in this zip, has this title. It may instead leave out MOT17's detector."""
    return path.name.startswith(title) or (path.suffix.lower() == ".zip" and title in holdings_of(path).paths)


def threshold_folder(root: Path, threshold: float) -> Path:
    """Where the results at one of the benchmark's score thresholds belong."""
    return root / f"{threshold:.1f}"


def threshold_folders(dataset: Dataset, results: Path) -> list[Path]:
    """The folders of a complete sweep of the benchmark's score thresholds, if `results` holds one."""
    for root in (results, *(results / detector for detector in dataset.detectors)):
        folders = [threshold_folder(root, threshold) for threshold in dataset.rules.thresholds]
        if all(folder.is_dir() for folder in folders):
            return folders
    return []


def read_results(dataset: Dataset, files: dict[Source, Path], with_truth: bool = True) -> list[Output]:
    """Read the files that `find_results` found, in their order."""
    sequences = dataset.load_results(files, with_truth)
    return [(sequence, Tracks.of_results(sequence.detections, sequence.rules.per_class)) for sequence in sequences]
