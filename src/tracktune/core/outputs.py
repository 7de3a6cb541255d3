"""An output replaces only an earlier output of its own kind, unless the user forces it.

A config or a report says in its text what it is. A result file looks like truth, and a video or a model like any
other. So for each folder that gets those, tracktune lists what it wrote there, by name and content. The lists are in
the user's state folder, since a benchmark's server takes a folder of results with nothing else in it.
"""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from tracktune.core.content import digest, digest_files
from tracktune.core.errors import InputError

HEAD_BYTES = 1 << 20


def check_output(path: Path, kind: str, is_of_kind: Callable[[Path], bool], overwrite: bool) -> None:
    """Refuse to write a file if that would lose something.

    Args:
        path: The file to write.
        kind: What may be replaced, for the message: "a config that `export` wrote".
        is_of_kind: Tells whether a file is that.
        overwrite: Whether any file or link may be replaced. A folder or a device never is.
    """
    if path.is_dir():
        raise InputError(f"{path}: this is a folder. Name a file to write.")
    if (path.exists() and not path.is_file()) or path.parent.resolve() == Path("/dev"):
        raise InputError(f"{path} is a device or a pipe. Name a file to write.")
    if overwrite:
        return
    if path.is_symlink():
        raise InputError(f"{path} is a symbolic link. Write elsewhere, or replace the link with --force.")
    if path.exists() and path.stat().st_size > 0 and not is_of_kind(path):
        raise InputError(f"{path} exists, and is not {kind}. Write elsewhere, or replace it with --force.")


def head_of(path: Path) -> bytes:
    """The start of a file, which is enough to tell its kind."""
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def is_listed_output(path: Path) -> bool:
    """Whether this file, as it is now, was written through `listed_outputs`."""
    output_list = _output_list(path.parent)
    return output_list.is_file() and _entry(path) in output_list.read_bytes().splitlines(keepends=True)


@contextmanager
def listed_outputs(folder: Path) -> Iterator[Path]:
    """Yield an empty folder. Once the block succeeds, its files are listed as outputs and moved into `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".tracktune-", dir=folder) as draft:
        yield Path(draft)
        files = sorted(Path(draft).iterdir())
        # Listed first, and beside the earlier versions, so that a run which is cut short can be repeated.
        _add_to_list(folder, files)
        for file in files:
            file.replace(folder / file.name)


def _output_list(folder: Path) -> Path:
    return platformdirs.user_state_path("tracktune") / "outputs" / digest(str(folder.resolve()))


def _add_to_list(folder: Path, files: list[Path]) -> None:
    output_list = _output_list(folder)
    with contextlib.suppress(OSError):  # with a read-only home, replacing these files will take --force
        output_list.parent.mkdir(parents=True, exist_ok=True)
        with output_list.open("ab") as lines:
            lines.write(b"".join(_entry(file) for file in files))


def _entry(path: Path) -> bytes:
    return f"{digest_files([path])} {path.name!a}\n".encode()
