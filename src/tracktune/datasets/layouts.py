"""The layouts that several formats share: a folder per sequence, a folder per kind of file, and one file."""

import configparser
import math
import re
from dataclasses import replace
from pathlib import Path

from tracktune.core.errors import InputError, quoted
from tracktune.core.files import entries, read_text
from tracktune.core.frame_sources import find_frames
from tracktune.core.video import VIDEO_SUFFIXES, Video
from tracktune.datasets.format import DEFAULT_DETECTOR, Source, existing, title_of
from tracktune.datasets.holdings import Holdings, coco_results_among, files_called, holdings_of, the_one
from tracktune.datasets.readers.columns import MAX_FRAME
from tracktune.datasets.readers.reading import holds_yolo_labels

DETECTOR_SUFFIX = re.compile(r"(.+)-(DPM|FRCNN|SDP)")
MAX_INFO_BYTES = 1 << 20
FLAT_FRAME_FOLDERS = ("frames", "videos")


def sequence_folders(root: Path) -> list[Source]:
    """NAME/gt/gt.txt, NAME/det/det.txt and NAME/seqinfo.ini; `root` may be one such folder."""
    folders = [root] if _is_sequence(root) else [folder for folder in entries(root) if _is_sequence(folder)]
    sources = [_sequence_folder(folder) for folder in folders]
    # MOT17 repeats each video for three detectors, and people keep the frames once.
    frames = {source.name: source.frames for source in sources if source.frames}
    return [replace(source, frames=source.frames or frames.get(source.name)) for source in sources]


def _is_sequence(folder: Path) -> bool:
    return bool(_truth_files(folder) or files_called(folder / "det", "det"))


def _truth_files(folder: Path) -> list[Path]:
    """CVAT's export has gt/gt.txt or annotations.xml."""
    cvat_xml = existing(folder / "annotations.xml")
    return files_called(folder / "gt", "gt") or ([cvat_xml] if cvat_xml else [])


def _detections_in(folder: Path, title: str) -> Path:
    paths = files_called(folder, "det")
    if holds_yolo_labels(folder):
        paths.append(folder)
    return the_one(paths, title) or folder / "det.txt"


def _sequence_folder(folder: Path) -> Source:
    title = folder.resolve().name if folder.name in ("", "..") else folder.name
    suffixed = DETECTOR_SUFFIX.fullmatch(title)
    name, detector = suffixed.groups() if suffixed else (title, DEFAULT_DETECTOR)
    info_path = existing(folder / "seqinfo.ini")
    info = _read_info(info_path) if info_path else {}
    frames = find_frames(folder / info.get("imdir", "img1")) or _only_video(folder)
    length = _positive_number(info_path, info, "seqLength")
    width = _positive_number(info_path, info, "imWidth")
    height = _positive_number(info_path, info, "imHeight")
    return Source(
        name=name,
        title=title,
        detector=detector,
        truth=the_one(_truth_files(folder), title),
        detections=_detections_in(folder / "det", title),
        frames=frames,
        info=info_path,
        length=int(length or 0) or None,
        size=(int(width), int(height)) if width and height else None,
        rate=_positive_number(info_path, info, "frameRate"),
    )


def _only_video(folder: Path) -> Video | None:
    videos = [path for path in entries(folder) if path.suffix.lower() in VIDEO_SUFFIXES]
    return Video(videos[0]) if len(videos) == 1 else None


def _read_info(path: Path) -> dict[str, str]:
    """The keys of all sections, in lower case, with their values."""
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(read_text(path, limit=MAX_INFO_BYTES), source=path.name)
    except configparser.Error as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    return {key: value for section in parser.values() for key, value in section.items()}


def _positive_number(path: Path | None, info: dict[str, str], key: str) -> float | None:
    text = info.get(key.lower())
    if not text:
        return None
    try:
        value = float(text.replace(",", ".") if key == "frameRate" else text)
    except ValueError:
        value = math.nan
    if not 0 < value <= MAX_FRAME:
        raise InputError(f"{path}: {key} is {quoted(text)}. It must be a number above 0 and at most {MAX_FRAME:,}.")
    return value


def kind_folders(root: Path, *, truth: str, detections: str, frames: tuple[str, ...]) -> list[Source]:
    """TRUTH/NAME.txt, DETECTIONS/NAME.txt (or DETECTIONS/DETECTOR/NAME.txt) and FRAMES/NAME, in any format.

    Args:
        root: The folder of the data.
        truth: The name of the folder of truth in it.
        detections: The name of the folder of detections.
        frames: The names of the folders that may hold frames; the first that does is taken.
    """
    folders = [root / kind for kind in frames]
    truths = holdings_of(root / truth)
    sources = [new_source(name, folders, truths.path_of(name), truths.aliases.get(name)) for name in truths.paths]
    detectors = detectors_in(root / detections, sources)
    return with_detections(sources, detectors, place=root / detections, frame_folders=folders)


def one_file(path: Path) -> list[Source]:
    """A file or zip of truth. A sequence's video or folder of frames may lie beside it."""
    truths = holdings_of(path)
    sources = []
    for name in truths.paths:
        inner_name = truths.aliases.get(name)
        source = new_source(inner_name or name, [path.parent], truth=path, alias=name if inner_name else None)
        sources.append(replace(source, frames=source.frames or find_frames(path.with_name(name))))
    return sources


def new_source(name: str, frame_folders: list[Path], truth: Path | None = None, alias: str | None = None) -> Source:
    """A sequence that has no detections yet."""
    return Source(
        name=name,
        title=name,
        detector=DEFAULT_DETECTOR,
        truth=truth,
        detections=frame_folders[0].parent / "det" / f"{name}.txt",
        frames=find_frames(*(folder / name for folder in frame_folders if "/" not in name and name.strip("."))),
        alias=alias,
    )


def detectors_in(path: Path, sources: list[Source], columns: tuple[str, ...] = ()) -> dict[str, Holdings]:
    """The detections in a file or folder, by detector. A folder in it is a detector's, or a sequence's labels."""
    own = holdings_of(path, columns)
    own_paths = [path for paths in own.paths.values() for path in paths]
    names = {source.name for source in sources}
    detectors = {}
    for folder in entries(path) if path.is_dir() else ():
        if not folder.is_dir() or folder in own_paths:
            continue
        if folder.name in names and holds_yolo_labels(folder):
            own.add(folder.name, folder)
        elif holdings := holdings_of(folder, columns):
            detectors[folder.name] = holdings
    return {DEFAULT_DETECTOR: own, **detectors} if own or not detectors else detectors


def with_detections(
    sources: list[Source], detectors: dict[str, Holdings], place: Path, frame_folders: list[Path]
) -> list[Source]:
    """A source for each detector and each sequence that has truth or detections.

    Args:
        sources: One for each sequence that has truth.
        detectors: The detections, by detector.
        place: Where the detections were sought.
        frame_folders: Where the frames of sequences without truth may be.
    """
    all_sources = []
    for detector, holdings in detectors.items():
        folder = place if detector == DEFAULT_DETECTOR else place / detector
        for source, path in _paired(sources, holdings, frame_folders):
            missing = folder / f"{source.name}.txt"
            title = title_of(source.name, detector)
            all_sources.append(replace(source, title=title, detector=detector, detections=path or missing))
    return all_sources


def _paired(sources: list[Source], holdings: Holdings, frame_folders: list[Path]) -> list[tuple[Source, Path | None]]:
    claimed = {key for source in sources if (key := holdings.key_of(source.name, source.alias))}
    coco_results = coco_results_among(holdings, claimed) if sources else {}
    others = [name for name in holdings.paths if name not in claimed and name not in coco_results]
    pairs = []
    for source in sources:
        path = holdings.path_of(source.name, source.alias) or the_one(list(coco_results.values()), source.name)
        pairs.append((source, path))
    if len(sources) == 1 and (labels := holdings.labels_of_images()):
        return [(sources[0], labels)]
    return pairs + [(new_source(name, frame_folders), holdings.path_of(name)) for name in others]
