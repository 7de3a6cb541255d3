"""Gives a plug-in imports of its own, and notes all the code that it loads.

Python keeps one module of each name for the life of a process. So an edited helper would never run again, and two
plug-ins would share their `utils`. While a plug-in's code runs, `sys.path` and the user's modules in `sys.modules` are
therefore swapped for the plug-in's own. Installed packages stay shared.
"""

import builtins
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from tracktune.core.content import PACKAGE_ROOT, digest
from tracktune.core.errors import InputError
from tracktune.trackers.own_code import digest_own_code
from tracktune.trackers.plugins.helpers import may_import_later, with_helpers
from tracktune.trackers.plugins.installed import (
    distributions_of,
    installed_version,
    is_installed,
    loaded_version,
    with_requirements,
)
from tracktune.trackers.plugins.modules import attributes_of, places_of, users_modules
from tracktune.trackers.plugins.sources import Source, Sources, file_version, read_code

PROCESS_MODULES = {"multiprocessing", "concurrent", "subprocess", "joblib", "loky"}
"""A plug-in that imports one of these may run its code in other processes."""

_one_at_a_time = threading.RLock()
_compiled_versions: dict[Path, str] = {}
"""Of each of the user's compiled modules, when this process loaded it. Python cannot load one anew."""


class CodeRefused(InputError):
    """Code that a record names was not run, since the user has not said that it may."""

    def __str__(self) -> str:
        return f"{self.args[0]} If you trust the search's record, --trust-code runs what it names."


class PrivateImports:
    """The modules and the search path of one plug-in.

    Args:
        folder: A plug-in file's folder, which comes first in the search path.
        packages: Names that are the plug-in's own even if something of that name is installed.
        allowed: If given, only files of these versions may run.
    """

    def __init__(self, folder: Path | None, packages: set[str], allowed: frozenset[str] | None) -> None:
        self.folder = folder
        self.search_path = [str(folder), *sys.path] if folder else list(sys.path)
        self.texts: dict[Path, str] = {}
        """What runs when a file is loaded. Once a file is here, an edit to it has no effect."""
        self._packages = packages
        self._allowed = allowed
        self._modules: dict[str, ModuleType] = {}
        self._sources: set[Source] = set()
        self._own_files: set[str] = set()
        self._imported: set[str] = set()
        self._scanned: set[Path] = set()
        self._refusal: InputError | None = None
        self._is_active = False

    @property
    def sources(self) -> Sources:
        """All that has been loaded so far."""
        return frozenset(self._sources)

    @contextmanager
    def active(self) -> Iterator[None]:
        """The block in which the plug-in's code runs.

        Raises:
            CodeRefused: It came to a file that is not allowed.
            InputError: It came to installed or compiled code that has changed since this process loaded it.
        """
        with _one_at_a_time, ExitStack() as stack:
            if not self._is_active:
                stack.callback(self._raise_refusal)  # at the end, where the plug-in cannot catch it
                stack.enter_context(_replaced(self, "_is_active", True))
                stack.callback(self._note_for_other_processes)
                stack.enter_context(self.own_search_path())
                stack.enter_context(self._own_modules())
                # Every way of importing a Python file ends in `get_code`, also one that does without `sys.meta_path`.
                stack.enter_context(_replaced(SourceFileLoader, "get_code", self._code_getter()))
                # These two also see imports of what is loaded already.
                stack.enter_context(_replaced(builtins, "__import__", self._noting(builtins.__import__)))
                stack.enter_context(_replaced(importlib, "import_module", self._noting(importlib.import_module)))
            yield

    def may_import_later(self) -> bool:
        """Whether the code that has been loaded so far may import more. If not, it can run outside `active`."""
        return self._may_start_processes() or any(may_import_later(text) for text in self.texts.values())

    @contextmanager
    def own_search_path(self) -> Iterator[None]:
        """A block in which `sys.path` is the plug-in's."""
        usual = sys.path
        before = set(self.search_path)
        sys.path = self.search_path
        try:
            yield
        finally:
            self.search_path = sys.path
            sys.path = usual
            # An installed package that has added a folder of its own still needs that afterwards.
            usual += [entry for entry in self.search_path if entry not in before and distributions_of(Path(entry))]

    def compile_file(self, path: Path, module: str = "") -> CodeType:
        """Note one of the user's files, and compile it. Cached bytecode is not used: it can miss a quick edit."""
        if path not in self.texts:
            self.texts[path] = read_code(path)
        version = digest(self.texts[path])
        if self._allowed is not None and version not in self._allowed:
            self._refusal = CodeRefused(f"{path} is not among the code that the search's record lists.")
            raise self._refusal
        self._note_file(path, module, version)
        return compile(self.texts[path], path, "exec", dont_inherit=True)

    def _raise_refusal(self) -> None:
        if self._refusal:
            raise self._refusal

    def _may_start_processes(self) -> bool:
        return any(PROCESS_MODULES.intersection(name.split(".")) for name in self._imported)

    def _note_for_other_processes(self) -> None:
        """What another process imports is not seen. So if there may be one, all that the code may import counts."""
        if self._scanned == self.texts.keys():
            return
        if not self._may_start_processes():
            return
        roots = [
            Path("/"),
            *(Path(entry).absolute() for entry in self.search_path),
        ]  # the first bounds `from .. import`
        self.texts |= with_helpers(self.texts, roots, words=())
        self._scanned = set(self.texts)
        for path, text in self.texts.items():
            if str(path) not in self._own_files:
                self._note_file(path, "", digest(text))

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        others = self._take_out_modules()
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            known = self._modules
            self._modules = self._take_out_modules()
            sys.modules.update(others)
            for name in self._modules.keys() - known.keys():
                self._note_unless_python(name, self._modules[name])

    def _take_out_modules(self) -> dict[str, ModuleType]:
        names = users_modules()
        for package in self._packages:
            if places_of(package):
                names |= {name for name in list(sys.modules) if _is_within(name, package)}
        return {name: sys.modules.pop(name) for name in names}

    def _code_getter(self) -> Callable[[SourceFileLoader, str], CodeType | None]:
        get_usual_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = Path(os.path.normpath(Path(loader.path).absolute()))
            in_own_package = any(_is_within(name, package) for package in self._packages)
            if in_own_package and path.is_relative_to(PACKAGE_ROOT):
                self._own_files.add(loader.path)
                self._note_import(name)
            elif in_own_package or not is_installed(path):
                return self.compile_file(path, name if _is_being_imported(name) else "")
            return get_usual_code(loader, name)

        return get_code

    def _noting(self, do_import: Callable[..., ModuleType]) -> Callable[..., ModuleType]:
        def import_and_note(name: str, *arguments: Any, **keywords: Any) -> ModuleType:
            if sys._getframe(1).f_code.co_filename not in self._own_files:
                return do_import(name, *arguments, **keywords)
            try:
                module = do_import(name, *arguments, **keywords)
            except ModuleNotFoundError as error:
                if error.name:  # the plug-in may go on without it, and do otherwise once it is there
                    self._sources.add(Source(kind="missing", name=error.name))
                raise
            self._note_import(name)
            return module

        return import_and_note

    def _note_import(self, name: str) -> None:
        if name in self._imported:
            return
        self._imported.add(name)
        if name.startswith("tracktune."):
            self._sources.add(Source(kind="tracktune", name=name, version=digest_own_code(name)))
            return
        owners = [owner for place in places_of(name) for owner in distributions_of(place)]
        for distribution in with_requirements(owners):
            source = Source(kind="distribution", name=distribution, version=loaded_version(distribution))
            if source not in self._sources and source.version != installed_version(distribution):
                self._refuse_outdated(distribution)
            self._sources.add(source)

    def _refuse_outdated(self, code: object) -> None:
        self._refusal = InputError(f"{code} has changed since this program loaded it. Start Python again.")

    def _note_file(self, path: Path, module: str, version: str) -> None:
        self._own_files.add(str(path))
        if self.folder and path.is_relative_to(self.folder):
            path = path.relative_to(self.folder)
        self._sources.add(Source(kind="file", name=module, path=str(path), version=version))

    def _note_unless_python(self, name: str, module: ModuleType) -> None:
        """For a module that `get_code` has not seen, such as a compiled one, or one from a zip file."""
        attributes = attributes_of(module)
        archive = getattr(attributes.get("__loader__"), "archive", None)
        file = archive or attributes.get("__file__")
        if not isinstance(file, str) or self._own_files & {file, os.path.normpath(Path(file).absolute())}:
            return
        path = Path(file).absolute()
        version = file_version(path)
        if version is None:
            return
        if path.suffix in (".so", ".pyd") and _compiled_versions.setdefault(path, version) != version:
            self._refuse_outdated(path)
        self._note_file(path, "" if archive else name, version)


def _is_within(module: str, package: str) -> bool:
    return module == package or module.startswith(f"{package}.")


def _is_being_imported(name: str) -> bool:
    """Whether the module was looked up by this name. One that is loaded by its path may be given any name."""
    spec = attributes_of(sys.modules.get(name)).get("__spec__")
    return bool(getattr(spec, "_initializing", False))


@contextmanager
def _replaced(owner: object, attribute: str, value: object) -> Iterator[None]:
    usual = getattr(owner, attribute)
    setattr(owner, attribute, value)
    try:
        yield
    finally:
        setattr(owner, attribute, usual)
