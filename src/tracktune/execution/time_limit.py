"""Stops a plug-in that hangs."""

import faulthandler
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tracktune.core.errors import TracktuneError
from tracktune.trackers.plugins.answers import PluginError

HARD_STOP_SECONDS = 5.0
"""How long after the timeout a worker ends itself, if the signal has not reached the plug-in."""
HARD_STOP_MARK = b"Timeout ("
"""What faulthandler then writes to stderr."""


class _Timeout(BaseException):
    """Not an Exception, so that a plug-in's own handlers let it through."""


def _raise_timeout(*_: object) -> None:
    raise _Timeout


def timeout_cause(sequence: str, seconds: float) -> str:
    """The cause that is recorded for a trial which hung on the sequence of this title."""
    return f"{sequence}: still running after the timeout of {seconds:g} s."


@contextmanager
def time_limit(seconds: float, sequence: str, may_exit: bool) -> Iterator[None]:
    """Raise PluginError in a block that takes longer than this.

    Args:
        seconds: The limit.
        sequence: The title of the sequence, for the message.
        may_exit: Whether to end the process if the block hangs where no signal reaches it, as in compiled code.
    """
    if threading.current_thread() is not threading.main_thread():
        raise TracktuneError(
            "A plug-in's timeout needs the main thread. Give the search workers, or call it from there."
        )
    previous_handler = signal.signal(signal.SIGALRM, _raise_timeout)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    if may_exit:
        faulthandler.dump_traceback_later(seconds + HARD_STOP_SECONDS, exit=True, file=sys.__stderr__ or 2)
    try:
        yield
    except _Timeout:
        raise PluginError(timeout_cause(sequence, seconds)) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous_handler)
        if may_exit:
            faulthandler.cancel_dump_traceback_later()
