"""Loads data as a config's search saw it: with its detector and its classes, unless the user chooses otherwise."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from tracktune.core.arrays import ints
from tracktune.core.errors import InputError, listing
from tracktune.core.sequence import Sequence
from tracktune.datasets.data import Data
from tracktune.datasets.dataset import Dataset
from tracktune.datasets.format import DEFAULT_DETECTOR
from tracktune.pipeline.config import Config

log = logging.getLogger(__name__)


def load_as_tuned(config: Config, data: Data, with_truth: bool) -> tuple[Dataset, list[Sequence]]:
    """The data set and its sequences. The log says what was taken from the config.

    Raises:
        InputError: The data is wrong, or it has several classes and the config's class options do not fit them.
    """
    options = _class_options(config, data)
    if not options:
        return _load(data, config.detector, with_truth)
    try:
        loaded = _load(replace(data, **options), config.detector, with_truth)
    except InputError as error:
        with_cause = InputError(f"{error} (The config adds {_as_typed(options)}, as in its search.)")
        try:
            whole = _load(data, config.detector, with_truth)
        except InputError as own_error:
            # The data fails either way. The config's options matter only if they change the failure to one about them.
            if str(own_error) != str(error) and "--class" in str(error):
                raise with_cause from None
            raise error from None
        if _has_several_classes(whole[1]):
            raise with_cause from None
        log.warning("The config was tuned with %s, which does not fit this data's one class.", _as_typed(options))
        return whole
    log.info("Using %s, as in the config's search. Give class options to choose otherwise.", _as_typed(options))
    return loaded


def _class_options(config: Config, data: Data) -> dict[str, Any]:
    """Those of the config's class options, as fields of `Data`, for which the user gives none."""
    options: dict[str, Any] = {}
    if config.classes and not data.classes:
        options["classes"] = config.classes
    if config.class_names and not data.class_names:
        options["class_names"] = config.class_names
    if config.class_map and not data.class_map:
        options["class_map"] = config.class_map
    if config.merge_classes and not data.merge_classes and not data.classes:
        options["merge_classes"] = True
    return options


def _as_typed(options: dict[str, Any]) -> str:
    words = [f"--class {name}" for name in options.get("classes", ())]
    if names := options.get("class_names"):
        words.append(f"--class-names {names if isinstance(names, str) else f'({listing(names.values(), 3)})'}")
    words += [f"--class-map {entry}" for entry in options.get("class_map", ())]
    if "merge_classes" in options:
        words.append("--merge-classes")
    return " ".join(words)


def _has_several_classes(sequences: list[Sequence]) -> bool:
    columns = [sequence.detections.category for sequence in sequences]
    columns += [ints(sequence.truth.classes) for sequence in sequences if sequence.truth]
    return len(np.unique(np.concatenate(columns))) > 1


def _load(data: Data, detector: str | None, with_truth: bool) -> tuple[Dataset, list[Sequence]]:
    dataset = Dataset(data)
    if detector is not None and _choose_detector(dataset, detector):
        log.info("Using detector %s, which the config was tuned for. Choose another with --detector.", detector)
        dataset.sources = [source for source in dataset.sources if source.detector == detector]
    return dataset, dataset.load(with_truth)


def _choose_detector(dataset: Dataset, detector: str) -> bool:
    """Whether to leave out the other detectors. Warns if the config's is not among those that the data names."""
    data = dataset.data
    if data.detectors or dataset.detectors == [detector]:
        return False
    others = [source for source in dataset.sources if source.detector != detector]
    if any(source.title != source.name and source.title in data.sequences for source in others):
        return False  # MOT17-02-DPM chooses a detector too
    if detector in dataset.detectors:
        return True
    if dataset.detectors == [DEFAULT_DETECTOR]:
        log.info("The config was tuned for detector %s. Its thresholds may not suit another.", detector)
    elif detector != DEFAULT_DETECTOR:
        log.warning(
            "The config was tuned for detector %s, but the data has only %s. Its thresholds may not suit another.",
            detector,
            listing(dataset.detectors),
        )
    return False
