"""Finds a tracker by name."""

import functools
import importlib
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from tracktune.core.content import digest
from tracktune.core.errors import InputError, suggest
from tracktune.core.files import read_text
from tracktune.trackers.base import Tracker
from tracktune.trackers.own_code import digest_own_code
from tracktune.trackers.plugins.files import Files, check_files, differing_files, write_files
from tracktune.trackers.plugins.helpers import with_helpers
from tracktune.trackers.plugins.loading import LoadedPlugin, load_plugin
from tracktune.trackers.plugins.sources import Sources

BUILT_IN = {
    "iou": "tracktune.trackers.iou:Iou",
    "viou": "tracktune.trackers.viou:Viou",
    "tpm": "tracktune.trackers.tpm:Tpm",
    "motion": "tracktune.trackers.motion:Motion",
    "kalman": "tracktune.trackers.online.kalman.tracker:Kalman",
    "sort": "tracktune.trackers.online.roboflow.sort:Sort",
    "bytetrack": "tracktune.trackers.online.roboflow.sort:ByteTrack",
    "ocsort": "tracktune.trackers.online.roboflow.ocsort:OcSort",
    "ultralytics-bytetrack": "tracktune.trackers.online.ultralytics.bytetrack:ByteTrack",
    "ultralytics-botsort": "tracktune.trackers.online.ultralytics.bytetrack:BotSort",
    "ultralytics-ocsort": "tracktune.trackers.online.ultralytics.ocsort:OcSort",
    "ultralytics-tracktrack": "tracktune.trackers.online.ultralytics.tracktrack:TrackTrack",
}
RUNNER = "tracktune.pipeline.runner"
"""With all that it imports, this is the code that every trial runs besides its tracker."""


@dataclass(frozen=True)
class TrackerRef:
    """Enough to load a tracker in another process, or on another machine.

    Raises:
        InputError: `files` are not those of the plug-in, or a path among them leads out of its folder.
    """

    name: str
    """As a config has it, with a file's path made absolute."""
    files: Files = ()
    """A plug-in file and its helpers below the same folder. They travel with tasks."""
    allowed: frozenset[str] | None = None
    """If given, only files of these versions may run."""
    online: bool = False
    """Whether it runs under `online: true`, and gives only what a live system would see."""
    lookup: str = field(default_factory=lambda: uuid.uuid4().hex, compare=False, repr=False)
    """New each time that a tracker is looked up. It tells a process to check the plug-in's code for changes, once."""

    def __post_init__(self) -> None:
        if self.file or self.files:
            check_files(self.file or Path(), self.files)

    @property
    def is_plugin(self) -> bool:
        """Whether its name points to a user's code, and is not one of tracktune's names."""
        return self.name not in BUILT_IN

    @property
    def file(self) -> Path | None:
        """The file of a `file.py:Name`."""
        place = self.name.rpartition(":")[0]
        return Path(place) if place.endswith(".py") else None

    @property
    def plugin(self) -> LoadedPlugin:
        """The loaded code of a tracker that `is_plugin`."""
        return _plugin(self, self.lookup)

    def load(self) -> Tracker:
        """The tracker itself. For a plug-in, the first call runs the user's code."""
        tracker = self.plugin.tracker if self.is_plugin else _built_in(self.name)
        return tracker.as_online if self.online else tracker

    def as_online(self, place: object) -> "TrackerRef":
        """The same tracker under `online: true`.

        Raises:
            InputError: It looks ahead. The message begins with `place`.
        """
        if self.load().looks_ahead:
            names = ", ".join(name for name in BUILT_IN if not _built_in(name).looks_ahead)
            raise InputError(
                f"{place}: {self.name} looks ahead, so it cannot run online. Those that can are {names} and plug-ins."
            )
        return replace(self, online=True)

    def code_version(self) -> str:
        """A digest of the code that tracks and scores, as far as that is known before a trial runs."""
        if self.is_plugin:
            return digest(digest_own_code(RUNNER), self.plugin.version, self.online)
        return digest(digest_own_code(RUNNER, BUILT_IN[self.name].partition(":")[0]), self.name, self.online)

    def sources(self) -> Sources:
        """The code that a plug-in has loaded in this process so far."""
        return self.plugin.imports.sources if self.is_plugin else frozenset()

    def changed_files(self) -> list[Path]:
        """Those of `files` that this machine does not have, with that very text, where the name says."""
        return differing_files(self.file.parent, self.files) if self.file else []

    def copy_to(self, folder: Path) -> str:
        """Write the plug-in's files, if there are any, and return the name of that copy."""
        if self.file is None:
            return self.name
        write_files(folder, self.files)
        return f"{folder / self.file.name}:{self.name.rpartition(':')[2]}"


def find_tracker(name: str, folder: Path = Path(), values: Iterable[object] = ()) -> TrackerRef:
    """Look a tracker up, and load it as its code is now.

    Args:
        name: One of tracktune's names, `package.module:Name` or `file.py:Name`.
        folder: A plug-in file is looked for relative to this.
        values: Those that its parameters will take. A plug-in may import the helper that one of them names.

    Raises:
        InputError: There is no such tracker, or it cannot be loaded.
    """
    place, colon, attribute = name.rpartition(":")
    if not colon and name not in BUILT_IN:
        hint = suggest(name, BUILT_IN)
        raise InputError(f"{name} is not a tracker. {hint} A plug-in is package.module:Name or file.py:Name.")
    if place.endswith(".py"):
        path = (folder / Path(place).expanduser()).resolve()
        return _find_file(path, attribute, [value for value in values if isinstance(value, str)])
    reference = TrackerRef(name)
    reference.load()
    return reference


def _find_file(path: Path, attribute: str, words: list[str]) -> TrackerRef:
    folder = path.parent
    texts = with_helpers({path: read_text(path)}, [folder], words)
    reference = TrackerRef(f"{path}:{attribute}", _relative(texts, path))
    # Only loading it shows which helpers it really has, and which folders it adds to the search path.
    plugin = reference.plugin
    loaded = [folder / source.path for source in plugin.first_sources if not Path(source.path).is_absolute()]
    texts |= {file: plugin.imports.texts[file] for file in loaded if file in plugin.imports.texts}
    roots = [Path(entry).resolve() for entry in plugin.imports.search_path]
    texts = with_helpers(texts, [folder, *(root for root in roots if folder in root.parents)], words)
    reference = replace(reference, files=_relative(texts, path))
    reference.load()
    return reference


def _relative(texts: dict[Path, str], plugin: Path) -> Files:
    helpers = sorted(file for file in texts if file != plugin and file.suffix == ".py")
    return tuple((file.relative_to(plugin.parent).as_posix(), texts[file]) for file in (plugin, *helpers))


@functools.cache
def _built_in(name: str) -> Tracker:
    module, _, attribute = BUILT_IN[name].partition(":")
    tracker: Tracker = getattr(importlib.import_module(module), attribute)()
    return tracker


@functools.lru_cache(maxsize=256)
def _plugin(reference: TrackerRef, lookup: str) -> LoadedPlugin:
    """`lookup` is only there to be part of the cache's key."""
    return load_plugin(reference.name, reference.files, reference.allowed)
