"""The formats by name, and how to tell which of them some data has."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tracktune.core.arrays import NONE
from tracktune.core.errors import InputError, suggest
from tracktune.datasets.checks import counted
from tracktune.datasets.class_names import name_key
from tracktune.datasets.detrac import Detrac
from tracktune.datasets.format import Format, Source
from tracktune.datasets.kitti import Kitti, has_kitti_layout
from tracktune.datasets.mot import CLASS_NUMBERS, Custom, Mot15, Mot17, Mot20
from tracktune.datasets.mots import KittiMots, Mots
from tracktune.datasets.readers import detrac_files, mots_text
from tracktune.datasets.readers.annotations import Annotations
from tracktune.datasets.visdrone import VisDrone, VisDrone2018

PRESETS: tuple[type[Format], ...] = (
    Custom,
    Mot15,
    Mot17,
    Mot20,
    Detrac,
    VisDrone,
    VisDrone2018,
    Kitti,
    Mots,
    KittiMots,
)
FORMATS = {kind.rules.name: kind for kind in PRESETS}
MOT_NAME = re.compile(r"MOT(16|17|20)")


def format_named(name: str) -> type[Format]:
    """The format that `--format` names."""
    if name not in FORMATS:
        raise InputError(f"{name} is not a format. {suggest(name, FORMATS)}")
    return FORMATS[name]


def tell_layout(root: Path) -> tuple[type[Format], list[Source]]:
    """The format whose layout a folder has, and its sequences. For MOTChallenge's layouts, or none, `Custom`."""
    sources = Custom.find(root)
    if sources and tell_files(sources) is not Detrac:
        return Custom, sources
    if has_kitti_layout(root):
        return Kitti, Kitti.find(root)
    if (root / "instances_txt").is_dir() or (root / "image_02").is_dir():
        return KittiMots, KittiMots.find(root)
    sources = Detrac.find(root)
    if any(source.detections.is_file() or (source.truth and detrac_files.is_truth(source.truth)) for source in sources):
        return Detrac, sources
    # Other tools call a folder `annotations` too, and their files must not get VisDrone's rules.
    sources = VisDrone.find(root)
    is_text = all(source.truth.suffix.lower() in (".txt", ".csv") for source in sources if source.truth)
    if sources and is_text and not (root / "annotations/labels.txt").exists():
        return VisDrone, sources
    return Custom, []


def tell_files(sources: list[Source]) -> type[Format]:
    """The benchmark whose own kind of file these sources have, wherever it lies; `Custom` if they have none."""
    sample = next((source.truth for source in sources if source.truth), sources[0].detections)
    if detrac_files.is_truth(sample):
        return Detrac
    return Mots if mots_text.has_masks(sample) else Custom


def has_mot_names(sources: list[Source]) -> bool:
    """Whether the sequences are called as those of MOT16, MOT17 and MOT20 are."""
    return all(MOT_NAME.match(source.name) for source in sources)


def tell_rules(sources: list[Source], truths: Iterable[Annotations]) -> type[Format]:
    """Whose rules suit data in MOTChallenge's layouts. Distractors are only for truth that is labelled as MOT17's."""
    has_truth = False
    has_classes = False
    for truth in truths:
        if not _is_labelled_as_mot17(truth):
            return Custom
        has_truth = True
        has_classes |= bool((truth.rows.category != NONE).any())
        if has_mot_names(sources):
            break
    if any(source.name.startswith("MOT20") for source in sources):
        return Mot20
    if not has_truth:
        return Mot17 if has_mot_names(sources) else Custom
    return Mot17 if has_classes else Mot15


def _is_labelled_as_mot17(truth: Annotations) -> bool:
    """There, every row outside class 1 has the flag 0. A list of labels must be the benchmark's own."""
    names = truth.class_names
    has_its_names = len(names) > 1 and all(
        CLASS_NUMBERS.get(name_key(name)) == number for number, name in names.items()
    )
    if names and not (has_its_names and truth.has_class_numbers):
        return False
    return bool(np.isin(truth.rows.category[counted(truth)], (1, NONE)).all())
