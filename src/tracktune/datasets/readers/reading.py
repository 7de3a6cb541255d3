"""Reads a file, a zip or a folder of labels in the format that its content shows."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Protocol

from tracktune.core.errors import InputError, listing
from tracktune.datasets.readers import cvat_xml, kitti, text_tables, yolo
from tracktune.datasets.readers.annotations import Annotations, Purpose, Request
from tracktune.datasets.readers.choosing import choose_sequence
from tracktune.datasets.readers.collection import ZIP_STARTS, Collection, open_collection
from tracktune.datasets.readers.input_file import InputFile

JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*("|\}|$)|\[\s*([\[\]{"]|[-\d.]+\s*[,\]]|$))')
XML_START = re.compile(rb"(\xef\xbb\xbf)?\s*<([?!]|annotations|.*(</|/>))", re.DOTALL)
"""A MOT header may start with <frame> too, but closes no element."""
UTF16_XML_STARTS = ("\ufeff<?xml".encode("utf-16-le"), "\ufeff<?xml".encode("utf-16-be"))
FRACTION_SECOND = re.compile(rb"\s*\S+\s+-?0?\.\d*[1-9]")
"""MOT has the id there."""
OTHER_ARCHIVES = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")
UNREAD_STARTS = {
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text. Save the file as UTF-8",
    (b"\xd0\xcf\x11\xe0",): "an Excel file, which is not read. Save it as CSV",
    OTHER_ARCHIVES: "an archive, but not a zip. Unpack it",
    ZIP_STARTS: "a zip in a zip. Unpack the outer one",
    (b"PAR1", b"ARROW1"): "a Parquet or Arrow file, which is not read. Save it as CSV",
    (b"\x93NUMPY",): "a NumPy array, which is not read. Save it as CSV",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a Python pickle, which is not read. Save it as CSV",
    (b"version https://git-lfs",): "a Git LFS pointer, not the data. Run git lfs pull",
}
FORMATS = "MOT text, tables with named columns, CVAT, Label Studio, COCO, KITTI and YOLO labels"
COMPANIONS = ("labels.txt", "dataset_meta.json", "classes.txt", "readme.txt", "train.txt")
"""Files that hold no boxes."""
CVAT_XML = "annotations.xml"
MOT_TRUTH = "gt/gt.txt"


def read_annotations(path: Path, request: Request) -> Annotations:
    """What a file, a zip, or a folder of YOLO labels or of CVAT's export says about `request.sequence`.

    One that holds a single sequence is read whatever it calls that. `sequences_in` gives the names to compare.
    """
    with open_collection(path) as files:
        return _read_file(InputFile(path), request) if files is None else _read_collection(files, request)


def _read_collection(files: Collection, request: Request) -> Annotations:
    path = files.path
    has_truth_of_cvat = request.purpose == Purpose.TRUTH and files.called(CVAT_XML, MOT_TRUTH)
    videos = {} if has_truth_of_cvat else yolo.label_files(files, request.sequence)
    if videos:
        return yolo.read(files, videos, request)
    members = _members(files)
    if not members:
        kind = "zip" if files.is_zip else "folder"
        raise InputError(f"{path}: this {kind} has no file in a format that is read. Those are {FORMATS}.")
    names = members[choose_sequence(members, request.sequence, path)]
    folder = "det" if request.purpose == Purpose.DETECTIONS else "gt"
    names = [name for name in names if folder in PurePosixPath(name).parts] or names
    if len(names) > 1:
        raise InputError(f"{path}: any of {listing(names)} may be the {request.purpose}. Keep one of them.")
    return _read_file(files.file(names[0]), request)


def sequences_in(path: Path, columns: tuple[str, ...] = ()) -> list[str]:
    """The sequences that a file, a zip or a folder of YOLO labels names itself; none if it is just one without a name.

    Args:
        path: A folder of other files than YOLO labels names none.
        columns: As in a `Request`; one of them may be `video`.
    """
    with open_collection(path) as files:
        return (
            _sequences_in_file(InputFile(path), columns) if files is None else _sequences_in_collection(files, columns)
        )


def _sequences_in_collection(files: Collection, columns: tuple[str, ...]) -> list[str]:
    videos = yolo.label_files(files)
    if videos or not files.is_zip:
        return [name for name in videos if name]
    members = _members(files)
    if len(members) == 1:
        ((sequence, (name, *_)),) = members.items()
        return _sequences_in_file(files.file(name), columns) or ([sequence] if sequence else [])
    return list(members)


def holds_yolo_labels(folder: Path) -> bool:
    """Whether a folder has YOLO labels, in it or in its folder `labels`, be they named for a video or for images."""
    if not folder.is_dir():
        return False
    with open_collection(folder) as files:
        return files is not None and bool(yolo.label_files(files))


def _members(files: Collection) -> dict[str, list[str]]:
    """The files that may be those of each sequence."""
    members = defaultdict(list)
    for name in files.called(CVAT_XML) or files.called(MOT_TRUTH, "det/det.txt") or files.called("gt.txt"):
        folders = [part for part in PurePosixPath(name).parts[:-1] if part not in ("gt", "det")]
        members[folders[-1] if folders else ""].append(name)
    if len(members) == 1:
        return {"": next(iter(members.values()))}  # an enclosing folder names nothing
    if not members:
        for name in files.names:
            member = PurePosixPath(name)
            if member.name.lower() not in COMPANIONS and member.suffix != ".names":
                members[member.stem].append(name)
    return members


def _read_file(file: InputFile, request: Request) -> Annotations:
    if reader := _document_reader(file):
        return reader.read(file, request)
    head = _checked_head(file)
    if kitti.looks_like_kitti(head) and not request.columns:
        return kitti.read(file, request)
    if not request.columns and FRACTION_SECOND.match(head) and yolo.looks_like_labels(head):
        raise InputError(
            f"{file}: this is one file of YOLO labels, which has no frame numbers. Name the folder that has a file "
            "for each frame, such as NAME_1.txt."
        )
    return text_tables.read(file, request)


def _sequences_in_file(file: InputFile, columns: tuple[str, ...]) -> list[str]:
    if reader := _document_reader(file):
        return reader.sequences(file)
    _checked_head(file)
    return text_tables.sequences(file, columns)


class _DocumentReader(Protocol):
    def read(self, file: InputFile, request: Request) -> Annotations: ...

    def sequences(self, file: InputFile) -> list[str]: ...


def _document_reader(file: InputFile) -> _DocumentReader | None:
    """The module that reads this file, if it is XML or JSON."""
    head = file.head()
    if XML_START.match(head) or head.startswith(UTF16_XML_STARTS):
        return cvat_xml
    if JSON_START.match(head):
        from tracktune.datasets.readers import json_files  # here, since msgspec and its types take time to load

        return json_files
    return None


def _checked_head(file: InputFile) -> bytes:
    """The start of a file, unless that shows that it is not text."""
    head = file.head()
    for starts, cause in UNREAD_STARTS.items():
        if head.startswith(starts):
            raise InputError(f"{file}: this is {cause}.")
    if b"\0" in head[:1024]:
        raise InputError(f"{file}: this is not UTF-8 text, and in no format that is read. Those are {FORMATS}.")
    return head
