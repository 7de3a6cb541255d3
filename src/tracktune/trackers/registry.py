"""Finds a tracker by name, and tells which version of its code that is."""

import contextlib
import functools
import importlib
import importlib.metadata
import inspect
import sys
import types
from dataclasses import dataclass
from pathlib import Path

from tracktune.core.content import digest, digest_files, digest_source
from tracktune.core.errors import InputError, suggest
from tracktune.core.files import read_text, user_cache, write_text
from tracktune.trackers.base import Tracker
from tracktune.trackers.plugins.adapter import PluginTracker
from tracktune.trackers.plugins.interface import Plugin

BUILT_IN = {
    "iou": "tracktune.trackers.iou:Iou",
    "viou": "tracktune.trackers.viou:Viou",
    "tpm": "tracktune.trackers.tpm:Tpm",
    "motion": "tracktune.trackers.motion:Motion",
}
ROBOFLOW = {
    "sort": "tracktune.trackers.plugins.roboflow:Sort",
    "bytetrack": "tracktune.trackers.plugins.roboflow:ByteTrack",
    "ocsort": "tracktune.trackers.plugins.roboflow:OcSort",
}


@dataclass(frozen=True)
class TrackerRef:
    """Enough to load a tracker in another process, or on another machine."""

    name: str
    """As a config has it, with a file's path made absolute."""
    files: tuple[tuple[str, str], ...] = ()
    """The relative path and text of a plug-in file and of the user's files that it imports. They travel with tasks."""

    @property
    def is_plugin(self) -> bool:
        return self.name not in BUILT_IN

    @property
    def file(self) -> Path | None:
        return Path(self.name.rpartition(":")[0]) if self.files else None

    def is_unchanged(self) -> bool:
        """Whether this machine has these very files, where the name says."""
        folder = Path(self.name).parent
        return all((folder / name).is_file() and read_text(folder / name) == text for name, text in self.files)

    def copy_to(self, folder: Path) -> str:
        """Write the plug-in's files, if there are any, and return the name of that copy."""
        for name, text in self.files:
            write_text(folder / name, text)
        return str(folder / Path(self.name).name) if self.files else self.name

    def load(self) -> Tracker:
        return _load(self)

    def code_version(self) -> str:
        own = digest_source("core", "metrics", "trackers", "pipeline")
        tracker = self.load()
        if not isinstance(tracker, PluginTracker):
            return digest(own, self.name)
        return digest(own, self.name.rpartition(":")[2], self.files, _code_behind(tracker.plugin, self.file))


def find_tracker(name: str, folder: Path = Path()) -> TrackerRef:
    """A plug-in file is looked for relative to `folder`."""
    module, colon, attribute = name.rpartition(":")
    if not colon and name not in BUILT_IN | ROBOFLOW:
        hint = suggest(name, BUILT_IN | ROBOFLOW)
        raise InputError(f"{name} is not a tracker. {hint} A plug-in is package.module:Name or file.py:Name.")
    reference = TrackerRef(name)
    if module.endswith(".py"):
        path = (folder / Path(module).expanduser()).resolve()
        files = tuple((str(each.relative_to(path.parent)), read_text(each)) for each in (path, *local_imports(path)))
        reference = TrackerRef(f"{path}:{attribute}", files)
    reference.load()
    return reference


@functools.cache
def _load(reference: TrackerRef) -> Tracker:
    module_name, _, attribute = (BUILT_IN | ROBOFLOW).get(reference.name, reference.name).rpartition(":")
    try:
        module = _execute(reference) if reference.files else importlib.import_module(module_name)
    except Exception as error:  # anything can come out of a user's code
        hint = " Install tracktune with its `roboflow` extra." if reference.name in ROBOFLOW else ""
        raise InputError(f"{reference.name} cannot be loaded: {type(error).__name__}: {error}.{hint}") from error
    found = getattr(module, attribute, None)
    if found is None:
        classes = [name for name, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(f"{module_name} has no {attribute}. {suggest(attribute, classes)}")
    if not reference.is_plugin:
        tracker: Tracker = found()
        return tracker
    if not (inspect.isclass(found) and issubclass(found, Plugin)) or inspect.isabstract(found):
        raise InputError(f"{reference.name} must be a subclass of tracktune.Plugin that has an `update` method.")
    return PluginTracker(found)


def _execute(reference: TrackerRef) -> types.ModuleType:
    module = types.ModuleType(f"tracktune_plugin_{digest(reference)}")
    if not reference.is_unchanged():  # this is another machine, or the files were edited during the search
        reference = TrackerRef(reference.copy_to(user_cache() / "plugins" / digest(reference)), reference.files)
    assert reference.file is not None
    module.__file__ = str(reference.file)
    sys.modules[module.__name__] = module
    for name, _ in reference.files[1:]:
        # An earlier version of a helper, or another plug-in's of the same name, may be loaded already.
        sys.modules.pop(name.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)
    folder = str(reference.file.parent)
    sys.path.insert(0, folder)
    try:
        exec(compile(reference.files[0][1], reference.file, "exec"), vars(module))
    finally:
        sys.path.remove(folder)
        sys.path.append(folder)  # from now on the user's files must not hide installed modules
    return module


def _code_behind(plugin: type[Plugin], file: Path | None) -> str:
    """The user's own Python files that a plug-in may use, and the versions of the packages that it imports."""
    module = sys.modules[plugin.__module__]
    top = sys.modules.get(plugin.__module__.partition(".")[0], module)
    files = {path for folder in getattr(top, "__path__", ()) for path in Path(folder).rglob("*.py")}
    if file is None and module.__file__:
        files |= {Path(module.__file__), *local_imports(Path(module.__file__))}
    names = (
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in vars(module).values()
    )
    owners = importlib.metadata.packages_distributions()
    packages = sorted(
        {each for name in names if isinstance(name, str) for each in owners.get(name.partition(".")[0], ())}
    )
    return digest(digest_files(sorted(files)), [(name, importlib.metadata.version(name)) for name in packages])


def local_imports(file: Path) -> list[Path]:
    """The files beside a plug-in, or in packages beside it, that it imports, directly or not."""
    import modulefinder

    if file.suffix != ".py" or not file.is_file() or "site-packages" in file.parts:
        return []
    finder = modulefinder.ModuleFinder(path=[str(file.parent)])
    with contextlib.suppress(SyntaxError):  # loading the file reports that
        finder.run_script(str(file))
    found = (getattr(module, "__file__", None) for module in finder.modules.values())
    return sorted({Path(path) for path in found if path} - {file})
