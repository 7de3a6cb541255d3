"""The two folder layouts that several formats share: a folder per sequence, and a folder per kind of file."""

import configparser
import math
import re
from dataclasses import replace
from pathlib import Path

from tracktune.core.errors import InputError
from tracktune.core.files import entries, read_text
from tracktune.core.frames import VIDEO_SUFFIXES, Video, find_frames
from tracktune.datasets.columns import MAX_FRAME
from tracktune.datasets.format import DEFAULT_DETECTOR, Source, existing, title_of

DETECTOR_SUFFIX = re.compile(r"(.+)-(DPM|FRCNN|SDP)")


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
    path = existing(folder / "seqinfo.ini")
    info = _read_info(path) if path else {}
    videos = [Video(video) for video in entries(folder) if video.suffix.lower() in VIDEO_SUFFIXES]
    frames = find_frames(folder / info.get("imdir", "img1")) or (videos[0] if len(videos) == 1 else None)
    length, width, height, rate = (
        _positive(path, info, key) for key in ("seqLength", "imWidth", "imHeight", "frameRate")
    )
    size = (int(width), int(height)) if width and height else None
    truth = existing(folder / "gt/gt.txt")
    return Source(
        name, title, detector, truth, folder / "det/det.txt", frames, path, int(length or 0) or None, size, rate
    )


def _read_info(path: Path) -> dict[str, str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(read_text(path, limit=1 << 20), source=path.name)
    except configparser.Error as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    return {key: value for section in parser.values() for key, value in section.items()}


def _positive(path: Path | None, info: dict[str, str], key: str) -> float | None:
    text = info.get(key.lower())
    if not text:
        return None
    try:
        value = float(text.replace(",", ".") if key == "frameRate" else text)
    except ValueError:
        value = math.nan
    if not 0 < value <= MAX_FRAME:
        raise InputError(f"{path}: {key} is {text!r}. It must be a number above 0 and at most {MAX_FRAME:,}.")
    return value


def kind_folders(root: Path, truth: str, detections: str, *frames: str) -> list[Source]:
    """TRUTH/NAME.txt, DETECTIONS/NAME.txt (or DETECTIONS/DETECTOR/NAME.txt) and FRAMES/NAME."""
    truths = _tables(root / truth)
    detectors = {folder.name: folder for folder in entries(root / detections) if _tables(folder)}
    if _tables(root / detections) or not detectors:
        detectors = {DEFAULT_DETECTOR: root / detections, **detectors}
    sources = []
    for detector, folder in detectors.items():
        found = _tables(folder)
        for name in {**truths, **found}:
            pixels = find_frames(*(root / kind / name for kind in frames))
            path = found.get(name, folder / f"{name}.txt")
            sources.append(Source(name, title_of(name, detector), detector, truths.get(name), path, pixels))
    return sources


def _tables(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in entries(folder) if path.suffix.lower() in (".txt", ".csv") and path.is_file()}
