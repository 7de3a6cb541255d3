"""Finds the files below a plug-in's folder that it may import, so that they can go with it to another machine.

An import inside a function has not run when the plug-in is sent, so this reads the code. It decides what travels.
Stored counts depend on what really ran, unless the plug-in may start processes, whose imports cannot be seen.
"""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tracktune.trackers.plugins.installed import is_installed
from tracktune.trackers.plugins.sources import read_code

IMPORT_FUNCTIONS = {"import_module", "__import__", "spec_from_file_location"}
LOADING_NAMES = IMPORT_FUNCTIONS | {"exec", "eval", "sys", "importlib", "runpy", "pickle", "load", "loads"}
"""Code that has one of these names may load or look up a module without an import statement."""


def with_helpers(texts: dict[Path, str], roots: list[Path], words: Iterable[str]) -> dict[Path, str]:
    """These files with their texts, and all that they may import, directly or not.

    Args:
        texts: The files to start from.
        roots: The folders in which modules are looked for.
        words: Values of the plug-in's parameters, by which it may choose a module.
    """
    texts = dict(texts)
    waiting = list(texts)
    while waiting:
        file = waiting.pop()
        for helper in _imported_files(file, texts[file], roots, list(words)):
            if helper in texts or is_installed(helper):
                continue
            try:
                texts[helper] = read_code(helper)
            except (OSError, SyntaxError, ValueError):
                continue  # importing it will report that
            waiting.append(helper)
    return texts


def may_import_later(text: str) -> bool:
    """Whether a module's code may load or look up modules after the module itself has run."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            for part in ast.walk(node):
                name = getattr(part, "id", None) or getattr(part, "attr", None)
                if isinstance(part, ast.Import | ast.ImportFrom) or name in LOADING_NAMES:
                    return True
    return False


def _imported_files(file: Path, text: str, roots: list[Path], words: list[str]) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return
    if "sys.path" in text:
        roots = [*roots, *_subfolders_named(nodes, file.parent)]
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _module_files(alias.name, roots)
        elif isinstance(node, ast.ImportFrom):
            folders = roots
            if node.level:
                packages = file.parents[node.level - 1 : node.level]
                folders = [package for package in packages if package.is_relative_to(roots[0])]
            for alias in node.names:
                yield from _module_files(f"{node.module or ''}.{alias.name}", folders)
        elif isinstance(node, ast.Call) and _function_name(node) in IMPORT_FUNCTIONS:
            for name in _possible_names(node, nodes, words):
                yield from _module_files(name.removesuffix(".py").replace("/", "."), [*roots, file.parent])


def _subfolders_named(nodes: list[ast.AST], folder: Path) -> list[Path]:
    """Those that a file may add to the search path."""
    names = [string.strip("/") for string in _strings(nodes) if ".." not in string]
    return list(filter(os.path.isdir, (folder / name for name in names)))


def _function_name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _possible_names(call: ast.Call, nodes: list[ast.AST], words: list[str]) -> list[str]:
    """What a call may import. A name that is computed is taken to be made of the file's strings and the words."""
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    if all(isinstance(argument, ast.Constant) for argument in arguments):
        strings = _strings(arguments)
        return [*strings, "".join(reversed(strings))]  # the last is for import_module(".name", "package")
    strings = [*_strings(nodes), *words]
    prefixes = ["", *(string for string in strings if string.endswith((".", "_", "/")) and " " not in string)]
    prefixes += [f"{package}." for package in _strings(arguments)]
    return [prefix + string for prefix in set(prefixes) for string in set(strings) if " " not in string]


def _strings(nodes: Iterable[ast.AST]) -> list[str]:
    return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def _module_files(module: str, folders: list[Path]) -> Iterator[Path]:
    """The files of a dotted name and of the packages above it."""
    parts = [part for part in module.split(".") if part]
    for folder in folders:
        for part in parts:
            if not part.isidentifier():
                break
            yield from filter(os.path.isfile, (folder / part / "__init__.py", folder / f"{part}.py"))
            folder = folder / part
