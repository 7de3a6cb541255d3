"""The decorators that compile a function, and a stopwatch that leaves compiling out."""

import contextlib
import os
import time
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from tracktune.core.content import digest_source
from tracktune.core.files import user_cache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _compile(function, no_cfunc_wrapper=True)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates nothing.

    It is inlined and counts no references. In a hot loop, calls and counts would cost more than the work itself.
    """
    return _compile(function, no_cfunc_wrapper=True, no_cpython_wrapper=True, _nrt=False, forceinline=True)


def viewing(function: Function) -> Function:
    """As `inner`, for a function that returns a view of an array that it was given. Only `inner` ones may call it.

    numba lets no function return an array without counting references, so this one's code is pasted into its callers.
    """
    decorate: Any = numba.njit
    return cast(Function, decorate(inline="always")(function))


def outlined(function: Function) -> Function:
    """As `inner`, for a long function that is called from many places. Inlining it would only slow compiling."""
    return _compile(function, no_cfunc_wrapper=True, no_cpython_wrapper=True, _nrt=False)


def kernel_calling(template: Function, name: str, callee: Callable[..., Any]) -> Function:
    """Compile a copy of `template` in which the global `name` is the compiled function `callee`.

    numba cannot cache a kernel that gets a function as an argument or from a closure. The copy has a cache of its own.
    """
    copy = types.FunctionType(template.__code__, template.__globals__ | {name: callee})
    copy.__qualname__ = f"{template.__qualname__}.{callee.__module__}"
    return cast(Function, kernel(copy))


@contextlib.contextmanager
def stopwatch() -> Iterator[Callable[[], float]]:
    """Yields a function that gives, after the block, its seconds without those spent compiling or loading kernels."""
    started = time.perf_counter()
    compiling: list[float] = []
    events: Any = numba.core.event
    with events.install_timer("numba:compiler_lock", compiling.append):
        yield lambda: max(ended - started - sum(compiling), 1e-9)
    ended = time.perf_counter()


def _cache_folder(function: Callable[..., Any]) -> Path:
    # numba notices edits to a kernel's own file only, so the folder is named after all the code it can call.
    package = function.__module__.split(".")[1]
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache() / "kernels")
    return root / digest_source("core", package)


def _compile(function: Function, **options: bool) -> Function:
    folder = _cache_folder(function)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    config: Any = numba.config
    # numba reads this setting as it decorates, so the user's own compiled functions keep their usual folder.
    usual_folder = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        decorate: Any = numba.njit
        cache = os.access(folder, os.W_OK)
        return cast(Function, decorate(cache=cache, nogil=True, error_model="numpy", **options)(function))
    finally:
        config.CACHE_DIR = usual_folder
