"""Loads a plug-in, and loads it anew once any of its code has changed."""

import importlib
import inspect
import sys
import uuid
from contextlib import nullcontext, suppress
from pathlib import Path
from types import ModuleType

from tracktune.core.content import digest
from tracktune.core.errors import InputError, listing, suggest
from tracktune.core.files import user_cache
from tracktune.trackers.base import Guard
from tracktune.trackers.own_code import digest_own_code
from tracktune.trackers.plugins.adapter import PluginTracker
from tracktune.trackers.plugins.files import Files, write_files
from tracktune.trackers.plugins.imports import PrivateImports
from tracktune.trackers.plugins.installed import installed_version
from tracktune.trackers.plugins.interface import Plugin
from tracktune.trackers.plugins.modules import find_module
from tracktune.trackers.plugins.sources import Source, file_version


class CannotLoad(InputError):
    """Running a plug-in's module failed."""


class LoadedPlugin:
    """A plug-in whose module has run. Use `load_plugin` to get one."""

    def __init__(self, name: str, files: Files, imports: PrivateImports) -> None:
        place, _, attribute = name.rpartition(":")
        folder = imports.folder
        self._programs_path = list(sys.path)
        self.imports = imports
        self.use(files)
        # A class of the running program refers to the program's modules, so it must not get copies of them.
        own_imports: Guard = nullcontext if place == "__main__" else imports.active
        with own_imports():
            try:
                module = self._run_file(folder / files[0][0]) if folder else importlib.import_module(place)
            except Exception as error:  # anything can come out of a user's code
                raise CannotLoad(f"{name} cannot be loaded: {type(error).__name__}: {error}.") from error
            self.tracker = PluginTracker(_plugin_class(module, place, attribute), own_imports, imports.may_import_later)
        self.first_sources = self.imports.sources
        """What loading it has loaded. Its runs may add more."""
        self.is_traced = bool(folder) or any(source.name == place for source in self.first_sources)
        """False for a class of the running program or notebook, whose code we have not seen loading."""
        versions = sorted((source.key, source.version) for source in self.first_sources)
        self.version = digest(attribute, versions) if self.is_traced else uuid.uuid4().hex
        """A digest of `first_sources`."""

    def use(self, files: Files) -> None:
        """Run these texts, whatever becomes of their files."""
        for path, text in self._texts_of(files).items():
            self.imports.texts.setdefault(path, text)

    def is_same_as_new(self, files: Files) -> bool:
        """Whether loading it again, with these texts, would run the same code."""
        wanted = self._texts_of(files)
        for path, text in self.imports.texts.items():
            if digest(text) != (digest(wanted[path]) if path in wanted else file_version(path)):
                return False
        return self.is_traced and sys.path == self._programs_path and all(map(self.has, self.imports.sources))

    def has(self, source: Source) -> bool:
        """Whether the plug-in would get this very version, if it loaded that code now."""
        with self.imports.own_search_path():
            return is_at_hand(source, self.imports.folder, self.imports.texts)

    def _texts_of(self, files: Files) -> dict[Path, str]:
        return {(self.imports.folder or Path()) / name: text for name, text in files}

    def _run_file(self, path: Path) -> ModuleType:
        module = ModuleType(f"tracktune_plugin_{digest(path, self.imports.texts[path])}")
        module.__file__ = str(path)
        sys.modules[module.__name__] = module
        exec(self.imports.compile_file(path), vars(module))
        return module


_latest: dict[tuple[str, Path | None, frozenset[str] | None], LoadedPlugin] = {}


def load_plugin(name: str, files: Files, allowed: frozenset[str] | None) -> LoadedPlugin:
    """The plug-in as its code is now. Its module runs again only if something has changed.

    Args:
        name: `package.module:Name`, or `/path/file.py:Name`.
        files: For a file, the texts to run.
        allowed: If given, only files of these versions may run.

    Raises:
        InputError: It cannot be loaded, or is no plug-in.
    """
    folder = _folder_with(Path(name.rpartition(":")[0]).parent, files) if files else None
    key = (name, folder, allowed)
    importlib.invalidate_caches()
    if key in _latest and _latest[key].is_same_as_new(files):
        _latest[key].use(files)
    else:
        _latest[key] = _load_anew(name, folder, files, allowed)
    return _latest[key]


def _load_anew(name: str, folder: Path | None, files: Files, allowed: frozenset[str] | None) -> LoadedPlugin:
    """Some modules cannot run twice in a process, such as those that add to a library's registry. They are shared."""
    imports = PrivateImports(folder, _own_packages(name.rpartition(":")[0], files), allowed)
    try:
        return LoadedPlugin(name, files, imports)
    except CannotLoad as error:
        modules = {source for source in imports.sources if source.kind == "file" and source.name}
        for (_, other_folder, other_allowed), other in _latest.items():
            may_share = other_folder == folder and other_allowed == allowed and modules & other.imports.sources
            if may_share and other.is_same_as_new(files):
                with suppress(CannotLoad):
                    return LoadedPlugin(name, files, other.imports)
        if repeated := sorted(source.name for source in modules if source.name in sys.modules):
            raise CannotLoad(
                f"{error} This program has imported {listing(repeated, 3)} already, and a plug-in runs its own copy. "
                "If that cannot run twice, do not import it in the program, or name the class as __main__:Name."
            ) from error
        raise


def is_at_hand(source: Source, folder: Path | None, texts: dict[Path, str]) -> bool:
    """Whether this machine has that very version of some code, and an import would find no other. Nothing is run.

    Args:
        source: The code.
        folder: What a relative path starts from.
        texts: These count in the place of what is on disk.
    """
    if source.kind == "distribution":
        return source.version == installed_version(source.name)
    if source.kind == "tracktune":
        return source.version == digest_own_code(source.name)
    if source.kind == "missing":
        return find_module(source.name) is None
    versions = {digest(texts[path]) if path in texts else file_version(path) for path in files_of(source, folder)}
    return versions - {None} == {source.version}


def files_of(source: Source, folder: Path | None) -> list[Path]:
    """Where a file was when it ran, and where an import of its name leads now."""
    paths = [(folder or Path()) / source.path]
    spec = find_module(source.name) if source.name else None
    if spec and spec.origin:
        paths.append(Path(spec.origin))
    return paths


def _folder_with(home: Path, files: Files) -> Path:
    """The plug-in's own folder, where its data files are. On a machine that lacks the files, a copy."""
    if all((home / name).is_file() for name, _ in files):
        return home
    copy = user_cache() / "plugins" / digest(files)
    write_files(copy, files)
    return copy


def _own_packages(place: str, files: Files) -> set[str]:
    if files:
        modules = (name.removesuffix(".py").removesuffix("/__init__") for name, _ in files[1:])
        return {module for module in modules if "/" not in module} - sys.stdlib_module_names
    top = place.partition(".")[0]
    return {place} if top == "tracktune" else {top} - sys.stdlib_module_names


def _plugin_class(module: ModuleType, place: str, attribute: str) -> type[Plugin]:
    plugin = getattr(module, attribute, None)
    if plugin is None and place == "__main__":
        raise InputError(
            f"__main__ has no {attribute} in the process that runs it. A class of the calling program cannot go to "
            "workers: give workers=0, or move it to a file and name it as file.py:Name."
        )
    if plugin is None:
        classes = [name for name, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(f"{place} has no {attribute}. {suggest(attribute, classes)}")
    if not (inspect.isclass(plugin) and issubclass(plugin, Plugin)) or inspect.isabstract(plugin):
        raise InputError(f"{place}:{attribute} must be a subclass of tracktune.Plugin that has an `update` method.")
    return plugin
