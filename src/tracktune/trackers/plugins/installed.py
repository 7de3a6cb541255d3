"""Tells properly installed code, which a version describes, from the user's own, which only its content does."""

import functools
import importlib.metadata
import importlib.util
import json
import re
import sysconfig
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tracktune.core.content import PACKAGE_ROOT, digest, digest_files

SITE_FOLDERS = ("site-packages", "dist-packages")
STANDARD_LIBRARY = (Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("platstdlib")))


def is_installed(path: Path) -> bool:
    """Whether a file or folder is part of Python, of tracktune, or of a distribution that is not editable."""
    return bool(distributions_of(path)) or _is_in_python_or_tracktune(path)


def _is_in_python_or_tracktune(path: Path) -> bool:
    if path.is_relative_to(PACKAGE_ROOT):
        return True
    in_site_folder = any(name in path.parts for name in SITE_FOLDERS)
    return not in_site_folder and any(path.is_relative_to(folder) for folder in STANDARD_LIBRARY)


@functools.cache
def distributions_of(path: Path) -> tuple[str, ...]:
    """The names of the distributions that installed a file or folder. Only a namespace package has several."""
    if path.parent == path:
        return ()
    return distributions_of(path.parent) or tuple(_owners_in(path.parent).get(_module_name(path.name), ()))


def _module_name(file_name: str) -> str:
    return file_name.partition(".")[0]


def _owners_in(folder: Path) -> dict[str, set[str]]:
    try:
        return _read_owners(folder, folder.stat().st_mtime_ns)
    except OSError:
        return {}


@functools.cache
def _read_owners(folder: Path, changed_at: int) -> dict[str, set[str]]:
    """The distributions behind each module in a folder. `changed_at` is only there to renew the cache.

    `importlib.metadata.packages_distributions` is ten times slower, and does not say where a module is.
    """
    # A checkout has an .egg-info too, and is not installed for that.
    suffixes = (".dist-info", ".egg-info") if folder.name in SITE_FOLDERS else (".dist-info",)
    owners = defaultdict(set)
    for metadata in folder.iterdir():
        if metadata.suffix in suffixes:
            distribution = importlib.metadata.Distribution.at(metadata)
            listed = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
            for module in set(re.findall(r"^\w+", listed, re.MULTILINE)):
                owners[module].add(_normalised(metadata.stem.partition("-")[0]))
    return owners


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed_version(name: str) -> str:
    """The version of a distribution as it is on disk now; empty if it is not installed."""
    try:
        distribution = importlib.metadata.distribution(name)
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return ""
    origin = distribution.read_text("direct_url.json")
    if origin is None:
        return distribution.version
    # It came from a folder or a repository, where code changes while the version stays.
    if json.loads(origin).get("dir_info", {}).get("editable"):
        code = digest_files(_editable_files(distribution))
    else:
        listed = distribution.read_text("RECORD") or ""
        code = digest(sorted(re.findall(r"^\w.*\.(?:py|so),.*$", listed, re.MULTILINE)))
    return f"{distribution.version} (code {code[:8]})"


def _editable_files(distribution: importlib.metadata.Distribution) -> list[Path]:
    """For one that an installed distribution needs. That one's imports are not seen, so all its files count."""
    files: list[Path] = []
    for module in (distribution.read_text("top_level.txt") or distribution.name.replace("-", "_")).split():
        spec = importlib.util.find_spec(module) if module.isidentifier() else None
        if spec and spec.submodule_search_locations:
            files += (file for folder in spec.submodule_search_locations for file in Path(folder).rglob("*.py"))
        elif spec and spec.origin:
            files.append(Path(spec.origin))
    return sorted(files)


@functools.cache
def loaded_version(name: str) -> str:
    """The version when this process first asked. Python keeps running that code after an upgrade."""
    return installed_version(name)


def with_requirements(names: Iterable[str]) -> set[str]:
    """These distributions, and the installed ones that they need, directly or not. tracktune is left out."""
    needed: set[str] = set()
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in needed and name != "tracktune" and loaded_version(name):
            needed.add(name)
            waiting += _requirements(name)
    return needed


@functools.cache
def _requirements(name: str) -> list[str]:
    lines = [line for line in importlib.metadata.requires(name) or () if not re.search(r"\bextra\s*==", line)]
    return [_normalised(re.split(r"[^\w.-]", line)[0]) for line in lines]
