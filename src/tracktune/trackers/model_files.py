"""The files of an ONNX model: the graph's own, and any that hold its weights, which ONNX calls external data.

`onnx` and protobuf are imported where they are used, since they are slow to import.
"""

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tracktune.core.content import digest_files
from tracktune.core.errors import InputError
from tracktune.core.files import check_readable

Stamp = tuple[int, ...]
"""What the file system knows of a file that changes when the file is rewritten or replaced."""


def weight_locations(model: Path) -> tuple[str, ...]:
    """The paths of the files of weights that a model names, relative to its folder. They need not exist.

    Raises:
        InputError: One of them leaves the model's folder.
    """
    return _read_locations(model, _stamp(model))


def model_files(model: Path) -> list[Path]:
    """The model's own file, and then those of its weights.

    Raises:
        InputError: A file of weights is missing, or its path leaves the model's folder.
    """
    weight_files = [model.parent / location for location in weight_locations(model)]
    for path in weight_files:
        if not path.is_file():
            raise InputError(
                f"{model} keeps its weights in {path}, which is missing. Copy that file along with the model."
            )
    return [model, *weight_files]


def model_digest(model: Path) -> str:
    """The digest of the contents of all the model's files. They are read again only after one has changed."""
    files = tuple(model_files(model))
    return _digest(files, tuple(_stamp(path) for path in files))


def follow_links(model: Path) -> Path:
    """The absolute path of the model that a symbolic link stands for, or of the model itself if it is no link.

    A link is not followed away from the model's weights or to another suffix. Hugging Face's cache, for one, has a
    folder of links, each to a file that is named after its content.
    """
    model = model.parent.resolve() / model.name
    if not model.is_symlink():
        return model
    target = model.parent / model.readlink()
    has_weights = all((target.parent / location).is_file() for location in weight_locations(model))
    return follow_links(target) if has_weights and target.suffix == model.suffix else model


def _stamp(path: Path) -> Stamp:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=256)
def _digest(files: tuple[Path, ...], stamps: tuple[Stamp, ...]) -> str:
    """`stamps` are only part of the cache's key."""
    return digest_files(files)


@functools.lru_cache(maxsize=256)
def _read_locations(model: Path, stamp: Stamp) -> tuple[str, ...]:
    """`stamp` is only part of the cache's key."""
    import onnx
    from google.protobuf.message import DecodeError

    check_readable(model, limit=onnx.checker.MAXIMUM_PROTOBUF)
    try:
        content = onnx.load_model_from_string(model.read_bytes())
    except DecodeError:
        return ()  # whatever runs the model says that it is none
    locations = set()
    for tensor in _tensors(content):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            locations |= {os.path.normpath(entry.value) for entry in tensor.external_data if entry.key == "location"}
    for location in locations:
        if Path(location).is_absolute() or os.pardir in Path(location).parts:
            raise InputError(
                f"{model} keeps its weights in {location}, but only a path inside its own folder is allowed. "
                "Export the model again, with its weights beside it."
            )
    return tuple(sorted(locations))


def _tensors(part: Any) -> Iterator[Any]:
    """Every tensor in a part of a model, however deep: in initializers, attributes, subgraphs and functions."""
    import onnx
    from google.protobuf.message import Message

    if isinstance(part, onnx.TensorProto):
        yield part
        return
    for field, value in part.ListFields():
        if field.message_type is not None:
            children = [value] if isinstance(value, Message) else value
            for child in children:
                yield from _tensors(child)
