"""Results go to standard output and everything else to standard error, always as plain text."""

import json
import logging
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from tracktune.core.errors import printable

STDOUT = 1
STDERR = 2


def say(text: str = "") -> None:
    """Print a result on standard output, with control characters spelt out."""
    print(printable(text), flush=True)


def note(text: str) -> None:
    """Print progress, a warning or an error on standard error, with control characters spelt out."""
    print(printable(text), file=sys.stderr, flush=True)


def say_json(document: Any) -> None:
    """Print the one document that `--json` promises."""
    print(json.dumps(document, indent=1))


def say_table(rows: list[list[str]]) -> None:
    """Print aligned columns: the first, of names, to the left, and the others, of numbers, to the right."""
    name_width, *widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *numbers in rows:
        cells = [number.rjust(width) for number, width in zip(numbers, widths, strict=True)]
        say("  ".join([name.ljust(name_width), *cells]))


def command_text(*words: str, store: Path | None) -> str:
    """A command to suggest, as the user would have to type it."""
    if store:
        words = (*words, "--store", str(store))
    return shlex.join([_program(), *words])


def _program() -> str:
    """A virtual environment's program may not be on the user's PATH, and then needs its own."""
    started_as = sys.argv[0]
    if Path(started_as).name == "tracktune" and shutil.which("tracktune") != started_as:
        return started_as
    return "tracktune"


@contextmanager
def only_our_output() -> Iterator[None]:
    """Whatever a plug-in or a library prints meanwhile goes to standard error, even from compiled code."""
    sys.stdout.flush()
    real_stdout = os.dup(STDOUT)
    os.dup2(STDERR, STDOUT)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(real_stdout, STDOUT)
        os.close(real_stdout)


class NoteHandler(logging.Handler):
    """Shows the library's log as notes."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the bare message, marked if it is a warning or worse."""
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        note(prefix + record.getMessage())
