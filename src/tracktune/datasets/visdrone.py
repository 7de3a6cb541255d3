"""VisDrone-MOT, scored as its toolkit scores task 4b."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tracktune.core.arrays import NONE, BoolArray, round_half_away
from tracktune.core.errors import InputError
from tracktune.core.regions import IgnoredRegions
from tracktune.core.rows import Rows
from tracktune.core.rules import Matching, Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import writers
from tracktune.datasets.checks import leave_out, with_area
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import kind_folders
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.columns import BOX_COLUMNS

COLUMNS = (*BOX_COLUMNS, "score", "class")
REGION_CLASSES = (0, 11)
"""`ignored region` and `others`: the toolkit ignores what lies inside either."""


class VisDrone(Format):
    """Toolkit 1.0.2 (2019) and later: output inside ignored regions is left out."""

    rules = Rules(
        "visdrone",
        new_iou=0.5,
        keep_iou=0.5,
        matching=Matching.MOST_PAIRS,
        skip_empty_frames=False,
        switch_after_gap=False,
        per_class=True,
        class_vote=True,
        skip_absent_classes=True,
        frames_per_class=True,
        partly_tracked_needs_output=True,
    )
    class_numbers = {"pedestrian": 1, "car": 4, "van": 5, "truck": 6, "bus": 9}  # noqa: RUF012
    unscored_classes = {"people": 2, "bicycle": 3, "tricycle": 7, "awning_tricycle": 8, "motor": 10}  # noqa: RUF012
    default_classes = tuple(class_numbers.values())
    regions_come_from_cleaned_truth = False
    write_results = staticmethod(writers.write_visdrone)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        # The toolkit leaves NAME_clean.txt beside the annotations.
        sources = kind_folders(root, truth="annotations", detections="detections", frames=("sequences",))
        return [source for source in sources if not source.name.endswith("_clean")]

    def read(self, path: Path, request: Request) -> Annotations:
        annotations = super().read(path, request)
        is_classless_text = annotations.format == "MOT" and (annotations.rows.category == NONE).all()
        if is_classless_text and len(annotations.rows):
            # Column 8 is the class here, whatever follows it. In MOT's files it may be a world coordinate.
            annotations = super().read(path, replace(request, columns=COLUMNS))
        return replace(annotations, ignored=None)  # the toolkit does not look at the flag

    def usable(self, annotations: Annotations, request: Request) -> BoolArray:
        usable = leave_out(annotations, annotations.rows.frame == 0, "on frame 0, as VisDrone's toolkit does")
        return usable & with_area(annotations) if request.purpose == Purpose.DETECTIONS else usable

    def truth(self, annotations: Annotations, classes: tuple[int, ...], source: Source) -> Truth:
        rows = annotations.rows.by_frame()
        regions = _regions(rows, source)
        outside = ~regions.cover(rows) if regions else np.ones(len(rows), np.bool_)
        if self.regions_come_from_cleaned_truth:
            rows = rows[outside]
            regions = _regions(rows, source)
        else:
            rows = rows[outside & ~np.isin(rows.category, REGION_CLASSES)]
        return Truth(
            rows,
            scored=np.isin(rows.category, classes),
            distractor=np.zeros(len(rows), np.bool_),
            classes=classes,
            regions=regions,
            last_frame=int(rows.frame.max(initial=0)),
        )


class VisDrone2018(VisDrone):
    """Up to toolkit 1.0.1. A region covers itself and so vanishes from the cleaned truth, and output in it counts."""

    rules = replace(VisDrone.rules, name="visdrone2018")
    regions_come_from_cleaned_truth = True


def _regions(rows: Rows, source: Source) -> IgnoredRegions | None:
    marked = rows[np.isin(rows.category, REGION_CLASSES)]
    if not len(marked):
        return None
    size = source.frames.size if source.frames else source.size
    if size is None:
        raise InputError(
            f"{source.truth}: its ignored regions need the image size. "
            f"Put at least the first frame in sequences/{source.name}/, or give --frames or --size."
        )
    box = np.maximum(round_half_away(marked.box), 1.0)  # as the toolkit rounds them
    edges = np.hstack([box[:, :2], box[:, :2] + box[:, 2:]])
    return IgnoredRegions(edges, frame=marked.frame, size=size, raise_to_one=True)
