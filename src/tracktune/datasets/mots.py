"""MOTS20 and KITTI-MOTS: run-length masks, scored as TrackEval scores them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tracktune.core.arrays import BoolArray
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import writers
from tracktune.datasets.checks import with_area
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import kind_folders
from tracktune.datasets.mot import Mot17
from tracktune.datasets.readers import mots_text
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request


class Mots(Format):
    """MOTS20: masks of pedestrians, in MOT17's layouts. Output mostly inside an ignore region is left out."""

    rules = Rules("mots", per_class=True, class_vote=True, masks=True, headline="sMOTSA")
    class_numbers = {"car": 1, "pedestrian": 2}  # noqa: RUF012
    default_classes: tuple[int, ...] = (2,)
    write_results = staticmethod(writers.write_mots)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return Mot17.find(root)

    def read(self, path: Path, request: Request) -> Annotations:
        return mots_text.read(path, request)

    def usable(self, annotations: Annotations, request: Request) -> BoolArray:
        if request.purpose == Purpose.DETECTIONS:
            return with_area(annotations)
        return np.ones(len(annotations.rows), np.bool_)

    def truth(self, annotations: Annotations, classes: tuple[int, ...], source: Source) -> Truth:
        rows = annotations.rows.by_frame()
        is_region = rows.category == mots_text.IGNORE_CLASS
        objects = rows[~is_region]
        return Truth(
            objects,
            scored=np.isin(objects.category, classes),
            distractor=np.zeros(len(objects), np.bool_),
            classes=classes,
            ignored_masks=rows[is_region],
        )


class KittiMots(Mots):
    """KITTI-MOTS: cars too, in KITTI's own layout, with frames counted from 0."""

    rules = replace(Mots.rules, name="kitti-mots")
    first_frame = 0
    default_classes = (1, 2)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        return kind_folders(
            root, truth="instances_txt", detections="detections", frames=("image_02", "training/image_02")
        )
