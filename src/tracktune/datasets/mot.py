"""MOTChallenge boxes: MOT15, MOT16, MOT17 and MOT20, and a user's own data, which has the same layouts."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

import numpy as np

from tracktune.core.arrays import NONE
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import writers
from tracktune.datasets.checks import counted
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import FLAT_FRAME_FOLDERS, kind_folders, sequence_folders
from tracktune.datasets.readers.annotations import Annotations

CLASS_NUMBERS = MappingProxyType(
    {
        "pedestrian": 1,
        "person_on_vehicle": 2,
        "car": 3,
        "bicycle": 4,
        "motorbike": 5,
        "non_mot_vehicle": 6,
        "static_person": 7,
        "distractor": 8,
        "occluder": 9,
        "occluder_on_ground": 10,
        "occluder_full": 11,
        "reflection": 12,
        "crowd": 13,
    }
)


class Mot17(Format):
    """MOT16 and MOT17: pedestrians are scored, and output that matches a distractor is left out."""

    rules = Rules("mot17", motmetrics=True)
    class_numbers: Mapping[str, int] = CLASS_NUMBERS
    default_classes: tuple[int, ...] = (1,)
    distractors: tuple[int, ...] = (2, 7, 8, 12)
    """The classes that look like pedestrians, so that tracking them is not punished."""
    write_results = staticmethod(writers.write_mot)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return sequence_folders(root) or kind_folders(root, truth="gt", detections="det", frames=FLAT_FRAME_FOLDERS)

    def truth(self, annotations: Annotations, classes: tuple[int, ...], source: Source) -> Truth:
        rows = annotations.rows
        chosen = np.isin(rows.category, (*classes, NONE)) if classes else np.ones(len(rows), np.bool_)
        scored = counted(annotations) & chosen
        distractor = np.isin(rows.category, self.distractors) & ~chosen
        order = rows.frame_order()
        crowds = annotations.regions.by_frame() if annotations.regions else None
        return Truth(rows[order], scored=scored[order], distractor=distractor[order], crowds=crowds)


class Mot15(Mot17):
    """MOT15: every class is scored, and there are no distractors."""

    rules = Rules("mot15", motmetrics=True)
    default_classes = ()
    distractors = ()


class Mot20(Mot17):
    """MOT20: as MOT17, and a non-motorised vehicle is a distractor too."""

    rules = Rules("mot20", motmetrics=True)
    distractors = (2, 6, 7, 8, 12)


class Custom(Mot15):
    """A user's own data: each of its classes is scored on its own, and none is a distractor."""

    rules = Rules("custom", per_class=True, motmetrics=True)
    class_numbers = MappingProxyType({})
    is_benchmark = False
