"""`--second-detections`: the same detector's output with a looser non-maximum suppression."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from tracktune.core.errors import InputError, listing
from tracktune.core.overlaps import box_overlaps
from tracktune.core.sequence import Sequence
from tracktune.datasets.format import DEFAULT_DETECTOR, Source
from tracktune.datasets.holdings import Holdings, coco_results_among, is_coco_results, the_one
from tracktune.datasets.overrides import PLACEHOLDER, given_detectors, named_for_the_one_sequence

log = logging.getLogger(__name__)

OPTION = "--second-detections"
SAME_BOX_IOU = 0.9
LEAST_SHARED = 0.5
"""The share of the detections that the second set should have too. It is nearly 1 unless `max_det` cuts that short."""


def with_second_detections(
    sources: list[Source], all_sources: list[Source], given: Path, columns: tuple[str, ...]
) -> list[Source]:
    """The chosen sources, each with the file or the folder of labels that has its second detections.

    Args:
        sources: Those that were chosen.
        all_sources: All in the data.
        given: A file, a folder, or a path with `{sequence}`.
        columns: Those of tables without a header.

    Raises:
        InputError: A sequence has none, or one file would have to serve several detectors.
    """
    detectors = given_detectors(given, OPTION, all_sources, columns)
    chosen = [source.title for source in sources]
    all_names = {name for source in all_sources for name in (source.short_title, source.name, source.alias) if name}
    users: dict[tuple[Path, str], Source] = {}
    for source in sources:
        holdings = _holdings_for(source.detector, detectors, all_sources)
        if PLACEHOLDER not in str(given) and not is_coco_results(given):
            holdings = named_for_the_one_sequence(holdings, all_sources, chosen, given)
        path = holdings.path_of(source.short_title, source.name, source.alias)
        path = path or the_one(list(coco_results_among(holdings, all_names).values()), source.name)
        if path is None:
            raise InputError(
                f"{OPTION}: {given} has nothing for {source.title}. Add its file, which may be empty, "
                "or choose others with --sequence and --detector."
            )
        if other := users.get((path, source.name)):
            raise InputError(
                f"{OPTION}: {path} cannot belong to both of the detectors {listing([other.detector, source.detector])}."
                " Choose one with --detector, or give a folder that has a folder for each."
            )
        users[path, source.name] = source
    return [replace(source, second_detections=path) for (path, _), source in users.items()]


def _holdings_for(detector: str, detectors: dict[str, Holdings], all_sources: list[Source]) -> Holdings:
    """The folder of this detector's name, or else the only one that is named for no other detector."""
    if detectors.get(detector):
        return detectors[detector]
    if detectors.get(DEFAULT_DETECTOR):
        return detectors[DEFAULT_DETECTOR]
    known = {source.detector for source in all_sources}
    unclaimed = [holdings for name, holdings in detectors.items() if name not in known]
    return unclaimed[0] if len(unclaimed) == 1 else Holdings()


def warn_if_unrelated(sequences: list[Sequence]) -> None:
    """Say so if a second set lacks most of the detections, as one does whose frames are numbered otherwise."""
    unrelated = [sequence.title for sequence in sequences if _lacks_most_detections(sequence)]
    if unrelated:
        log.warning(
            "%s lacks most of the detections of %s, which a looser NMS would keep. Check that it is the same "
            "detector's output, with the frames numbered alike.",
            OPTION,
            listing(unrelated, limit=3),
        )


def _lacks_most_detections(sequence: Sequence) -> bool:
    first = sequence.detections
    second = sequence.second_detections
    if not first or not second:
        return False
    overlaps = box_overlaps(first.frame, first.box, second.frame, second.box, SAME_BOX_IOU)
    return bool(np.count_nonzero(np.diff(overlaps.starts)) < LEAST_SHARED * len(first))
