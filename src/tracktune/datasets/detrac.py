"""UA-DETRAC: XML truth with ignored regions, a folder of detections per detector, and results as matrices."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from tracktune.core.arrays import BoolArray, round_half_away
from tracktune.core.files import entries
from tracktune.core.frame_sources import find_frames
from tracktune.core.regions import IgnoredRegions
from tracktune.core.rules import Matching, Rules
from tracktune.core.sequence import Truth
from tracktune.datasets import writers
from tracktune.datasets.checks import counted
from tracktune.datasets.format import DEFAULT_DETECTOR, Source, existing, title_of
from tracktune.datasets.mot import Mot15
from tracktune.datasets.readers import detrac_files
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.detrac_files import MATRICES

IMAGE_SIZE = (960, 540)
FRAME_RATE = 25.0


class Detrac(Mot15):
    """Scored as its toolkit scores, at eleven score thresholds. Detections have MOTChallenge's rows."""

    rules = Rules(
        "detrac",
        new_iou=0.7,
        keep_iou=0.8 * 0.7,
        matching=Matching.GREEDY,
        skip_empty_frames=False,
        switch_after_gap=False,
        thresholds=tuple(tenths / 10 for tenths in range(11)),
        headline="PR-MOTA",
        trims_ignored_ends=True,
    )
    class_numbers = {"vehicle": 1}  # noqa: RUF012
    has_one_class = True
    write_results = staticmethod(writers.write_detrac)

    @classmethod
    def find(cls, root: Path) -> list[Source]:
        folders = _folders_to_search(root)
        truths = {path.stem: path for folder in folders for path in entries(folder, "*.xml")}
        detectors = _detection_files(folders) or {DEFAULT_DETECTOR: {}}
        sources = []
        for detector, detection_files in detectors.items():
            for name in truths | detection_files:
                source = Source(
                    name=name,
                    title=title_of(name, detector),
                    detector=detector,
                    truth=truths.get(name),
                    detections=detection_files.get(name, root / detector / f"{name}_Det_{detector}.txt"),
                    frames=find_frames(*(folder / name for folder in folders)),
                    size=IMAGE_SIZE,
                    rate=FRAME_RATE,
                )
                sources.append(source)
        return sources

    def read(self, path: Path, request: Request) -> Annotations:
        if request.purpose == Purpose.TRUTH and path.suffix.lower() == ".xml" and not detrac_files.is_cvat(path):
            return detrac_files.read_truth(path)
        if request.purpose == Purpose.RESULTS and path.name.endswith("_LX.txt"):
            return detrac_files.read_matrices(path)
        return super().read(path, request)

    def usable(self, annotations: Annotations, request: Request) -> BoolArray:
        if request.purpose == Purpose.TRUTH:
            return np.ones(len(annotations.rows), np.bool_)  # the toolkit widens such boxes to one pixel
        return super().usable(annotations, request)

    def truth(self, annotations: Annotations, classes: tuple[int, ...], source: Source) -> Truth:
        rows = annotations.rows[counted(annotations)]
        rows = replace(rows, box=np.maximum(round_half_away(rows.box), 1.0))  # as the toolkit rounds them
        is_own_file = annotations.format == detrac_files.FORMAT
        boxes = annotations.regions.box if annotations.regions and is_own_file else np.empty((0, 4))
        edges = round_half_away(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]))
        regions = IgnoredRegions(edges, frame=None, size=IMAGE_SIZE, raise_to_one=False)
        rows = rows[rows.frame_order(regions.between_visible_ends(rows))]
        return Truth(
            rows, scored=np.ones(len(rows), np.bool_), distractor=np.zeros(len(rows), np.bool_), regions=regions
        )

    def own_results(self, folder: Path, name: str) -> Path | None:
        return existing(folder / f"{name}_LX.txt")

    def result_files(self, name: str) -> list[str]:
        return [f"{name}_{part}.txt" for part in (*MATRICES, "speed")]


def _folders_to_search(root: Path) -> list[Path]:
    """The root and two levels below it, as the downloads unpack. MVI_* folders hold a sequence's frames."""
    children = [path for path in entries(root) if path.is_dir()]
    grandchildren = [path for child in children for path in entries(child) if path.is_dir()]
    return [folder for folder in (root, *children, *grandchildren) if not folder.name.startswith("MVI_")]


def _detection_files(folders: list[Path]) -> dict[str, dict[str, Path]]:
    """The files NAME_Det_DETECTOR.txt, by detector and then by name."""
    files: dict[str, dict[str, Path]] = {}
    for folder in folders:
        for path in entries(folder, "*_Det_*.txt"):
            name, _, detector = path.stem.rpartition("_Det_")
            files.setdefault(detector, {})[name] = path
    return files
