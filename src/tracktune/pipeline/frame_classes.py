"""Applies a config's class options to one frame after another, as `track` applies them to a file."""

from collections import defaultdict

import numpy as np

from tracktune.core.arrays import NONE, IntArray
from tracktune.datasets.class_matching import Label, class_map_entries
from tracktune.datasets.class_names import class_number, name_key, read_class_names
from tracktune.datasets.data import Data
from tracktune.pipeline.config import Config
from tracktune.pipeline.frame_input import Given

LEFT_OUT = np.iinfo(np.int32).min
"""In the place of a class: it is not among the chosen."""


class FrameClasses:
    """Leaves out the detections of classes that were not chosen, and gives one number to those mapped to one class.

    A frame has only numbers. So if the config chooses by name, and has no names for the numbers, those that its search
    used are tracked. If it does not have them either, none is left out.
    """

    def __init__(self, config: Config) -> None:
        names = read_class_names(config.class_names) if config.class_names else {}
        class_map = class_map_entries(Data(".", class_map=config.class_map))
        self._tracked_as = _tracked_classes(config.classes, names, class_map)
        mapped_to = {name_key(new) for old, new in class_map if class_number(old) is not None}
        are_numbers = all(class_number(word) is not None or name_key(word) in mapped_to for word in config.classes)
        knows_the_numbers = bool(names) or are_numbers
        if not knows_the_numbers and config.detector_classes:
            self._tracked_as = {number: number for number in (NONE, *config.detector_classes)} | self._tracked_as
            knows_the_numbers = True
        self._leaves_out_others = bool(config.classes) and knows_the_numbers
        # A model that was trained on one class calls it 0, whatever the truth calls it.
        self._may_be_the_one_class = len(config.classes) == 1 and not names and not class_map

    def applied_to(self, given: Given) -> Given:
        """The detections to track, with the classes to track them as."""
        if not self._tracked_as:
            return given
        category = self._categories(given.detected.category.tolist())
        given = Given(given.detected._replace(category=category), given.rows)
        return given.only(category != LEFT_OUT) if self._leaves_out_others else given

    def _categories(self, numbers: list[int]) -> IntArray:
        if self._may_be_the_one_class and any(numbers):
            self._may_be_the_one_class = False
        if self._leaves_out_others and not self._may_be_the_one_class:
            return np.array([self._tracked_as.get(number, LEFT_OUT) for number in numbers], np.int32)
        return np.array([self._tracked_as.get(number, number) for number in numbers], np.int32)


def _tracked_classes(
    chosen: tuple[str, ...], names: dict[int, str], class_map: list[tuple[str, str]]
) -> dict[int, int]:
    """For each of the detector's numbers that the options lead to a chosen class, the number that it is tracked as."""
    targets = chosen or [new for _, new in class_map]
    words = [*targets, *(old for old, _ in class_map)]
    numbers = set(names) | {number for number in map(class_number, words) if number is not None}
    members: dict[str, list[int]] = defaultdict(list)
    for number in sorted(numbers):
        label = Label(number, names.get(number))
        mapped_to = [name_key(new) for old, new in class_map if label.is_called(old)]
        for target in map(name_key, targets):
            if target in mapped_to:
                members[target].append(number)
            elif not mapped_to and label.is_called(target):
                members[target].insert(0, number)  # the class itself lends its number to those mapped to it
    if not members:
        return {}
    return {NONE: NONE} | {number: group[0] for group in members.values() for number in group}
