"""The text of a plug-in file and of its helpers, as it goes to workers, into records and beside configs."""

from pathlib import Path, PurePosixPath

from tracktune.core.content import digest
from tracktune.core.errors import InputError
from tracktune.core.files import write_text
from tracktune.trackers.plugins.sources import file_version

Files = tuple[tuple[str, str], ...]
"""The relative path and the text of each file. The plug-in's own comes first."""


def check_files(plugin: Path, files: Files) -> None:
    """Raise an InputError unless these are the plug-in and Python files below its folder. A record may say anything."""
    names = [name for name, _ in files]
    for name in names:
        if not _stays_in_folder(name):
            raise InputError(f"The plug-in's file {name!r} is no Python file inside the plug-in's folder.")
    folders = {str(folder) for name in names for folder in PurePosixPath(name).parents}
    if names[:1] != [plugin.name] or len(set(names) - folders) < len(names):
        raise InputError(f"The list of files of the plug-in {plugin} is damaged.")


def _stays_in_folder(name: str) -> bool:
    has_plain_parts = all(part not in ("", ".", "..") for part in name.split("/"))
    return has_plain_parts and name.endswith(".py") and name.isprintable() and "\\" not in name


def differing_files(folder: Path, files: Files) -> list[Path]:
    """Those that the folder lacks, or has with another text."""
    return [folder / name for name, text in files if file_version(folder / name) != digest(text)]


def write_files(folder: Path, files: Files) -> None:
    """Write those that the folder lacks.

    Raises:
        InputError: Something else is in the place of one, or a link would lead out of the folder. Nothing is written.
    """
    for name, text in files:
        if obstacle := _obstacle(folder, name, text):
            raise InputError(f"{obstacle} is in the way of the plug-in's copy. Move it, or write to another folder.")
    for name, text in files:
        if not (folder / name).exists():
            write_text(folder / name, text)


def _obstacle(folder: Path, name: str, text: str) -> Path | None:
    for parent in Path(name).parents:
        path = folder / parent
        if path.is_symlink() or (path.exists() and not path.is_dir()):
            return path
    path = folder / name
    if path.is_symlink() or (path.exists() and file_version(path) != digest(text)):
        return path
    return None
