"""KITTI's tracking benchmark for boxes, scored as TrackEval scores it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tracktune.core.arrays import NONE, BoolArray
from tracktune.core.files import entries
from tracktune.core.rules import Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import writers
from tracktune.datasets.checks import counted, leave_out, with_area
from tracktune.datasets.data import read_seqmap
from tracktune.datasets.format import Format, Source
from tracktune.datasets.layouts import kind_folders
from tracktune.datasets.readers import kitti
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.input_file import InputFile

CAR = 1
VAN = 2
PEDESTRIAN = 4
PERSON_SITTING = 5
DISTRACTORS = {VAN: CAR, PERSON_SITTING: PEDESTRIAN}
"""Each with the class that it may be taken for."""
TRUTH_FOLDERS = ("label_02", "training/label_02")


class Kitti(Format):
    """Cars and pedestrians, each on its own. Truncated and hidden objects are distractors, and DontCare is a crowd."""

    rules = Rules("kitti", per_class=True, headline="HOTA", distractors_per_class=True, excused_height=25.0)
    first_frame = 0
    class_numbers = {"car": CAR, "pedestrian": PEDESTRIAN}  # noqa: RUF012
    unscored_classes = {  # noqa: RUF012
        "van": VAN,
        "truck": 3,
        "person_sitting": PERSON_SITTING,
        "cyclist": 6,
        "tram": 7,
        "misc": 8,
    }
    default_classes = (CAR, PEDESTRIAN)
    write_results = staticmethod(writers.write_kitti)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        truth = _truth_folder(root)
        frames = ("image_02", "training/image_02")
        sources = kind_folders(root, truth=truth or TRUTH_FOLDERS[0], detections="detections", frames=frames)
        # The training and the test sequences have the same names.
        seqmaps = entries(root, "evaluate_tracking.seqmap*")
        if truth:
            seqmaps = [path for path in seqmaps if path.suffix != ".test"]
        elif len(seqmaps) > 1:
            seqmaps = []
        for path in seqmaps:
            lengths = read_seqmap(path)
            sources = [
                replace(source, length=lengths[source.name], info=path) if lengths.get(source.name) else source
                for source in sources
            ]
        return sources

    def read(self, path: Path, request: Request) -> Annotations:
        annotations = super().read(path, request)
        if annotations.format != kitti.FORMAT:
            return annotations
        # KITTI's Person is one who sits. In other formats, a person is a pedestrian.
        names = annotations.class_names.items()
        names_as_meant = {number: "Person_sitting" if name.lower() == "person" else name for number, name in names}
        return replace(annotations, class_names=names_as_meant)

    def usable(self, annotations: Annotations, request: Request) -> BoolArray:
        if request.purpose == Purpose.DETECTIONS:
            return with_area(annotations)
        has_no_id = annotations.rows.identity == NONE
        if request.purpose == Purpose.TRUTH and not has_no_id.all():
            return leave_out(annotations, has_no_id, "with a negative id, as TrackEval does")
        return np.ones(len(annotations.rows), np.bool_)

    def truth(self, annotations: Annotations, classes: tuple[int, ...], source: Source) -> Truth:
        """A distractor gets the class that it may be taken for. Rows of other classes play no part."""
        rows = annotations.rows
        scored = np.isin(rows.category, classes) & counted(annotations)
        if annotations.hard is not None:
            scored &= ~annotations.hard
        category = rows.category.copy()
        for distractor, taken_for in DISTRACTORS.items():
            category[rows.category == distractor] = taken_for
        order = rows.frame_order(np.isin(category, classes))
        return Truth(
            replace(rows, category=category)[order],
            scored=scored[order],
            distractor=~scored[order],
            classes=classes,
            crowds=annotations.regions.by_frame() if annotations.regions else None,
        )


def has_kitti_layout(root: Path) -> bool:
    """KITTI-MOTS has the same frames, and may lie in the same folder. Then the detections decide."""
    if _truth_folder(root) and not (root / "instances_txt").is_dir():
        return True
    folders = [root / "detections", *entries(root / "detections")]
    files = (path for folder in folders for path in entries(folder, "*.txt") if path.is_file() and path.stat().st_size)
    sample = next(files, None)
    return sample is not None and kitti.looks_like_kitti(InputFile(sample).head())


def _truth_folder(root: Path) -> str | None:
    return next((name for name in TRUTH_FOLDERS if (root / name).is_dir()), None)
