"""The two folder layouts that several formats share: a folder per sequence, and a folder per kind of file."""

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
from tracktune.datasets.readers.columns import MAX_FRAME

DETECTOR_SUFFIX = re.compile(r"(.+)-(DPM|FRCNN|SDP)")
MAX_INFO_BYTES = 1 << 20


def sequence_folders(root: Path) -> list[Source]:
    """NAME/gt/gt.txt, NAME/det/det.txt and NAME/seqinfo.ini; `root` may be one such folder."""
    folders = [root] if _is_sequence(root) else [folder for folder in entries(root) if _is_sequence(folder)]
    sources = [_sequence_folder(folder) for folder in folders]
    # MOT17 repeats each video for three detectors, and people keep the frames once.
    frames = {source.name: source.frames for source in sources if source.frames}
    return [replace(source, frames=source.frames or frames.get(source.name)) for source in sources]


def _is_sequence(folder: Path) -> bool:
    return existing(folder / "gt/gt.txt", folder / "det/det.txt") is not None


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
        truth=existing(folder / "gt/gt.txt"),
        detections=folder / "det/det.txt",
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
    """TRUTH/NAME.txt, DETECTIONS/NAME.txt (or DETECTIONS/DETECTOR/NAME.txt) and FRAMES/NAME.

    Args:
        root: The folder of the data.
        truth: The name of the folder of truth in it.
        detections: The name of the folder of detections.
        frames: The names of the folders that may hold frames; the first that does is taken.
    """
    truths = _tables(root / truth)
    detectors = {folder.name: folder for folder in entries(root / detections) if _tables(folder)}
    if _tables(root / detections) or not detectors:
        detectors = {DEFAULT_DETECTOR: root / detections, **detectors}
    sources = []
    for detector, folder in detectors.items():
        detection_files = _tables(folder)
        for name in truths | detection_files:
            source = Source(
                name=name,
                title=title_of(name, detector),
                detector=detector,
                truth=truths.get(name),
                detections=detection_files.get(name, folder / f"{name}.txt"),
                frames=find_frames(*(root / kind / name for kind in frames)),
            )
            sources.append(source)
    return sources


def _tables(folder: Path) -> dict[str, Path]:
    """The text tables in a folder, by the name of their sequence."""
    return {path.stem: path for path in entries(folder) if path.suffix.lower() in (".txt", ".csv") and path.is_file()}
