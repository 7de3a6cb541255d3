"""Finds result files, and reads them as tracks."""

from pathlib import Path

from tracktune.core.errors import InputError
from tracktune.core.sequence import Sequence
from tracktune.core.tracks import Tracks
from tracktune.datasets.dataset import Dataset
from tracktune.datasets.format import Source

Output = tuple[Sequence, Tracks]
"""Tracks, and the sequence whose `detections` they point into."""


def find_results(dataset: Dataset, results: Path) -> dict[Source, Path]:
    """The result file of each chosen sequence. Detectors that have no results at all are left out."""
    if results.is_file():
        return {_source_of_one_file(dataset, results): results}
    if not results.is_dir():
        raise InputError(f"{results}: no such folder of results.")
    candidates = {source: _result_file(dataset, source, results) for source in dataset.sources}
    # If there are no results at all, the first sequence is the one that is reported.
    detectors = _detectors_with_results(dataset, candidates) or dataset.detectors
    files = {}
    for source, path in candidates.items():
        if source.detector not in detectors:
            continue
        if path is None:
            raise InputError(
                f"{results} has no result for {source.title}: expected {source.short_title}.txt. "
                "Choose what to score with --sequence and --detector."
            )
        files[source] = path
    return files


def _source_of_one_file(dataset: Dataset, path: Path) -> Source:
    """The one chosen sequence, with the detector that the file is named for, or else with the first."""
    if len({source.name for source in dataset.sources}) > 1:
        raise InputError(f"{path} is one file, but the data has several sequences. Choose one with --sequence.")
    chosen = dataset.sources[0].name
    for source in dataset.all_sources:
        if source.name != chosen and path.stem in (source.name, source.title):
            raise InputError(f"{path} is named for another sequence than {chosen}. Choose that one, or rename it.")
    for source in dataset.sources:
        if source.title == path.stem:
            return source
    return dataset.sources[0]


def _result_file(dataset: Dataset, source: Source, results: Path) -> Path | None:
    for name in (source.short_title, source.name):
        for folder in (results / source.detector, results, results / "data"):  # the last is TrackEval's
            path = dataset.format.find_results(folder, name)
            if path:
                return path
    return None


def _detectors_with_results(dataset: Dataset, candidates: dict[Source, Path | None]) -> list[str]:
    """Files that do not name their detector fit every one, and are scored once, with the first."""
    detectors = []
    claimed: set[Path] = set()
    for detector in dataset.detectors:
        paths = {path for source, path in candidates.items() if path and source.detector == detector}
        if paths - claimed:
            detectors.append(detector)
            claimed |= paths
    return detectors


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
