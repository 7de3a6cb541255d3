"""Results go to standard output and everything else to standard error, always as plain text."""

import json
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from tracktune.core.errors import printable


def say(text: str = "") -> None:
    print(printable(text), flush=True)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def say_json(document: Any) -> None:
    print(json.dumps(document, indent=1))


def say_table(rows: list[list[str]]) -> None:
    """The first column is of names, the others of numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        say("  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]))


@contextmanager
def only_our_output() -> Iterator[None]:
    """Whatever a plug-in or a library prints meanwhile goes to standard error."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


class NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"{'Warning: ' if record.levelno >= logging.WARNING else ''}{record.getMessage()}")
