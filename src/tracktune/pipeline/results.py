"""Finds result files, and reads them as tracks."""

from dataclasses import replace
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
        if len({source.name for source in dataset.sources}) > 1:
            raise InputError(f"{results} is one file, but the data has several sequences. Choose one with --sequence.")
        chosen = dataset.sources[0].name
        if any(results.stem in (each.name, each.title) and each.name != chosen for each in dataset.all_sources):
            raise InputError(f"{results} is named for another sequence than {chosen}. Choose that one, or rename it.")
        named = [source for source in dataset.sources if source.title == results.stem]
        return {(named or dataset.sources)[0]: results}
    if not results.is_dir():
        raise InputError(f"{results}: no such folder of results.")
    paths = {source: _result_file(dataset, source, results) for source in dataset.sources}
    detectors, claimed = [], set[Path]()
    for detector in dataset.detectors:
        # Files that do not name their detector are scored once.
        own = {path for source, path in paths.items() if path and source.detector == detector}
        if own - claimed:
            detectors.append(detector)
            claimed |= own
    found = {}
    for source, path in paths.items():
        if source.detector in (detectors or dataset.detectors):
            if path is None:
                raise InputError(
                    f"{results} has no result for {source.title}: expected {dataset.format.result_name(source)}.txt. "
                    "Choose what to score with --sequence and --detector."
                )
            found[source] = path
    return found


def _result_file(dataset: Dataset, source: Source, results: Path) -> Path | None:
    names = (dataset.format.result_name(source), source.name)
    folders = (results / source.detector, results, results / "data")
    return next(
        (path for name in names for folder in folders if (path := dataset.format.find_results(folder, name))), None
    )


def threshold_folders(dataset: Dataset, results: Path) -> list[Path]:
    """The folders of a complete sweep of the benchmark's score thresholds, if `results` holds one."""
    for root in (results, *(results / detector for detector in dataset.detectors)):
        folders = [root / f"{threshold:.1f}" for threshold in dataset.rules.thresholds]
        if all(folder.is_dir() for folder in folders):
            return folders
    return []


def read_results(dataset: Dataset, results: Path, with_truth: bool = True) -> list[Output]:
    paths = find_results(dataset, results)
    sequences = dataset.load_results(paths, with_truth)
    if len({source.detector for source in paths}) == 1 < len(dataset.detectors):
        # Files that name no detector are not put down to the first one.
        names = (source.title if path.name.startswith(source.title) else source.name for source, path in paths.items())
        sequences = [replace(sequence, title=name) for sequence, name in zip(sequences, names, strict=True)]
    return [(each, Tracks.of_results(each.detections, each.rules.per_class)) for each in sequences]
