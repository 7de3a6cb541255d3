"""`--truth` and `--detections`: files that take the place of those in the data's layout."""

import glob
import re
from dataclasses import replace
from pathlib import Path

from tracktune.core.errors import InputError, listing
from tracktune.datasets.format import DEFAULT_DETECTOR, Source
from tracktune.datasets.holdings import COMPANIONS, Holdings, holdings_of, is_coco_results
from tracktune.datasets.layouts import detectors_in, new_source, sequence_folders, with_detections

PLACEHOLDER = "{sequence}"


def with_given_truth(
    sources: list[Source], given: Path, wanted: list[str], frame_folders: list[Path], columns: tuple[str, ...]
) -> list[Source]:
    """The sources with the truth of `--truth`, and one more for each sequence that only this has.

    Args:
        sources: Those of the layout.
        given: A file, a folder, or a path with `{sequence}`.
        wanted: The names of the chosen sequences.
        frame_folders: Where the frames of new sequences may be.
        columns: Those of tables without a header.
    """
    if PLACEHOLDER in str(given):
        holdings = _matching(given, "--truth")
    else:
        _refuse_missing(given, "--truth")
        holdings = Holdings()
        for source in sequence_folders(given) if given.is_dir() else ():
            if source.truth:
                holdings.add(source.title, source.truth)
        holdings = holdings or holdings_of(given / "gt" if (given / "gt").is_dir() else given, columns)
        holdings = named_for_the_one_sequence(holdings, sources, wanted, given)
    if not holdings:
        raise InputError(f"--truth: {given} has no file in a format that is read.")
    claimed = {holdings.key_of(source.title, source.name) for source in sources}
    replaced = [replace(source, truth=holdings.path_of(source.title, source.name), alias=None) for source in sources]
    for key in holdings.paths:
        if key not in claimed:
            inner_name = holdings.aliases.get(key)
            names = (inner_name, key) if inner_name and given.is_file() else (key, inner_name)
            replaced.append(new_source(names[0], frame_folders, holdings.path_of(key), alias=names[1]))
    return replaced


def with_given_detections(
    sources: list[Source], given: Path, wanted: list[str], frame_folders: list[Path], columns: tuple[str, ...]
) -> list[Source]:
    """The sources with the detections of `--detections`. The arguments are those of `with_given_truth`."""
    detectors = given_detectors(given, "--detections", sources, columns)
    own = detectors.get(DEFAULT_DETECTOR, Holdings())
    # Files that are called as MOT17-02-FRCNN is keep that detector.
    titled = [source for source in sources if source.short_title != source.name and source.title in own.paths]
    if titled:
        return [replace(source, detections=own.path_of(source.title) or given) for source in titled]
    if own and len(detectors) == 1 and PLACEHOLDER not in str(given) and not is_coco_results(given):
        detectors[DEFAULT_DETECTOR] = named_for_the_one_sequence(own, sources, wanted, given)
    one_each: dict[str, Source] = {}
    for source in sources:
        if source.truth or any(holdings.key_of(source.name, source.alias) for holdings in detectors.values()):
            one_each.setdefault(source.name, source)
    place = given.parent if given.is_file() else given
    sources = with_detections(list(one_each.values()), detectors, place, frame_folders)
    if PLACEHOLDER in str(given):
        return [replace(source, detections=filled_in(given, source.name)) for source in sources]
    return sources


def given_detectors(given: Path, option: str, sources: list[Source], columns: tuple[str, ...]) -> dict[str, Holdings]:
    """The detections that an option names, by detector. Raises an InputError if there are none."""
    if PLACEHOLDER in str(given):
        return {DEFAULT_DETECTOR: _matching(given, option)}
    _refuse_missing(given, option)
    detectors = detectors_in(given, sources, columns)
    if not any(detectors.values()):
        raise InputError(f"{option}: {given} has no file in a format that is read.")
    return detectors


def filled_in(pattern: Path, name: str) -> Path:
    """The path with a sequence's name in the place of `{sequence}`."""
    return Path(str(pattern).replace(PLACEHOLDER, name))


def _refuse_missing(path: Path, option: str) -> None:
    if not path.exists():
        raise InputError(f"{option}: {path}: no such file or folder.")


def _matching(pattern: Path, option: str) -> Holdings:
    """What exists for some name in the place of `{sequence}`."""
    first, *others = str(pattern).split(PLACEHOLDER)
    expression = re.escape(first) + "(?P<name>[^/]+)" + "(?P=name)".join(map(re.escape, others))
    holdings = Holdings()
    for path in sorted(glob.glob("*".join(map(glob.escape, [first, *others])))):  # noqa: PTH207 (it may be absolute)
        match = re.fullmatch(expression, path)
        if match and Path(path).name not in COMPANIONS and "__MACOSX" not in path:
            holdings.add(match["name"], Path(path))
    if not holdings:
        raise InputError(f"{option}: nothing matches {pattern}.")
    return holdings


def named_for_the_one_sequence(holdings: Holdings, sources: list[Source], wanted: list[str], given: Path) -> Holdings:
    """A lone file that is named for none of the sequences is that of the only one, or of the only chosen one."""
    if len(holdings.paths) != 1 or not sources:
        return holdings
    if any(holdings.key_of(source.title, source.name, source.alias) for source in sources):
        return holdings
    names = {source.name for source in sources if not wanted or source.name in wanted or source.title in wanted}
    if len(names) > 1:
        raise InputError(
            f"{given} holds one sequence, and is named for none of {listing(sorted(names))}. "
            "Put {sequence} in the path, or choose one with --sequence."
        )
    (paths,) = holdings.paths.values()
    return Holdings(dict.fromkeys(names, paths)) if names else holdings
