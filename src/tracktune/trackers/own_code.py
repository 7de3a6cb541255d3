"""Digests of tracktune's own code, which change only when what it does may change."""

import ast
import contextlib
import functools
import sys
from collections.abc import Iterator
from pathlib import Path

from tracktune.core.content import PACKAGE_ROOT, digest, digest_source
from tracktune.core.files import user_cache, write_text


@functools.cache
def digest_own_code(*modules: str) -> str:
    """A digest of these modules of tracktune and of all its others that they import, without comments and docstrings.

    Parsing them would slow every start, so the answer is kept in the user's cache until any file changes.
    """
    note = user_cache() / "code" / digest(digest_source("."), modules, sys.version)
    with contextlib.suppress(OSError, ValueError):
        return note.read_text(encoding="ascii")
    answer = _digest_with_imports(modules)
    with contextlib.suppress(OSError):
        write_text(note, answer)
    return answer


def _digest_with_imports(modules: tuple[str, ...]) -> str:
    code: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        file = _file_of(module)
        if module in code or file is None:
            continue
        tree = _WithoutDocstrings().visit(ast.parse(file.read_bytes()))
        code[module] = ast.dump(tree)
        waiting.append(module.rpartition(".")[0])  # importing a module runs its package
        waiting += _imported_names(tree)
    return digest(sorted(code.items()))


def _file_of(module: str) -> Path | None:
    """None for what is no module below `tracktune`. The top itself only lists the public names and the version."""
    top, *parts = module.split(".")
    if top != "tracktune" or not parts or not all(part.isidentifier() for part in parts):
        return None
    path = PACKAGE_ROOT.joinpath(*parts)
    return next((file for file in (path / "__init__.py", path.with_suffix(".py")) if file.is_file()), None)


def _imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield str(node.module)
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, statement: ast.Expr) -> ast.Expr | None:
        return None if isinstance(statement.value, ast.Constant) else statement
