"""What surrounds every command: its log, its signals and its exit status."""

import errno
import logging
import os
import signal
import sys

import typer

from tracktune.cli.printing import NoteHandler, note
from tracktune.core.errors import InputError, TracktuneError

FAILED = 1
BAD_INPUT = 2
TYPER_INTERRUPTED = 128 + signal.SIGINT
"""The status that typer exits with after a KeyboardInterrupt."""

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def run(app: typer.Typer) -> None:
    """Run the command that the arguments name. Exits with 0; with 2 for bad input; or with 1 for any other failure."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads cost start-up time, and nothing here uses them
    _log_to_standard_error()
    _interrupt_on_signals()
    try:
        app(prog_name="tracktune")
    except SystemExit as ending:
        sys.exit(FAILED if ending.code == TYPER_INTERRUPTED else ending.code)
    except TracktuneError as error:
        note(f"Error: {error}")
        sys.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
    except OSError as error:
        message, status = _explain(error)
        note(f"Error: {message}")
        sys.exit(status)


def _explain(error: OSError) -> tuple[str, int]:
    """The message and the exit status."""
    if error.errno in DISK_FULL:
        way_out = "Nothing stored is lost: make room and run the same command again."
        return f"the disk is full ({error}). {way_out}", FAILED
    if error.filename:
        return f"{error.filename}: {error.strerror}.", BAD_INPUT
    return str(error), FAILED


def _log_to_standard_error() -> None:
    logger = logging.getLogger("tracktune")
    logger.setLevel(logging.INFO)
    logger.handlers = [NoteHandler()]
    logger.propagate = False


def _interrupt_on_signals() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup, a hang-up stays ignored
        signal.signal(signal.SIGHUP, _interrupt)


def _interrupt(*_: object) -> None:
    # A second signal must not cut short the clean-up that the first one began.
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
