"""Python processes of our own, which end with the process that started them."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any


def start_python(function: Callable[..., None], *arguments: str | int, **options: Any) -> "subprocess.Popen[bytes]":
    """Call a module's function in a new interpreter, which imports from where this one does. `options` are Popen's."""
    # Not multiprocessing, which would run the user's main script again.
    program = (
        f"import sys; sys.path[:] = {list(map(str, sys.path))!r}; "
        f"from {function.__module__} import {function.__name__} as main; main(*{arguments!r})"
    )
    return subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, **options)


def exit_with_parent(clean_up: Callable[[], None] = lambda: None) -> None:
    """In a process from `start_python`: exit once the parent has gone, even if it was killed."""

    def wait_then_exit() -> None:
        os.read(0, 1)  # the parent writes nothing, so this returns when its end of the pipe is closed
        try:
            clean_up()
        finally:
            os._exit(1)

    threading.Thread(target=wait_then_exit, daemon=True).start()
