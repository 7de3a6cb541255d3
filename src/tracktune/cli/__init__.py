"""The command line: argument parsing and printing only. Each command imports what it needs when it runs."""

import errno
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from tracktune.cli import finding, serving, using
from tracktune.cli.printing import NoteHandler, note
from tracktune.core.errors import InputError, TracktuneError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for commands in (finding.app, using.app, serving.app):
    app.add_typer(commands)


def _show_version(wanted: bool) -> None:
    if wanted:
        from tracktune.core.content import release

        print(f"tracktune {release()}")
        raise typer.Exit


@app.callback()
def _top(version: Annotated[bool, typer.Option("--version", callback=_show_version, is_eager=True)] = False) -> None:
    """Finds the best settings of a multi-object tracker for each detector."""


def _interrupt(*_: object) -> None:
    # A second signal must not cut short the clean-up that the first one began.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def run(commands: typer.Typer) -> None:
    """Exits with 0; with 2 for bad input; or with 1."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads cost start-up time, and nothing here uses them
    logger = logging.getLogger("tracktune")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [NoteHandler()], False
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    try:
        commands(prog_name="tracktune")
    except SystemExit as ending:
        sys.exit(1 if ending.code == 128 + signal.SIGINT else ending.code)
    except TracktuneError as error:
        note(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            note(
                f"Error: the disk is full ({error}). Nothing stored is lost: make room and run the same command again."
            )
            sys.exit(1)
        note(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        sys.exit(2 if error.filename else 1)


def main() -> None:
    run(app)
