"""A plug-in that notes, in the file `events`, whether its timeout is running when it starts and when numba works."""

import signal
from pathlib import Path

import numpy as np
from numba.core import event

from tracktune import OwnBoxes, Plugin


def note(what):
    seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
    with Path("events").open("a") as file:
        print(what, "timed" if seconds_left else "untimed", file=file)


class CompilerListener(event.Listener):
    """numba takes its lock both to compile a kernel and to load one from its cache."""

    def on_start(self, _):
        note("compiler")

    def on_end(self, _):
        note("compiler")


event.register("numba:compiler_lock", CompilerListener())


class Watchful(Plugin):
    """It gives boxes of its own, which tracktune's kernels must then match to the detections."""

    def __init__(self, params, video):
        super().__init__(params, video)
        note("plug-in")

    def update(self, frame):
        return OwnBoxes(np.arange(len(frame.boxes)), frame.boxes + 0.5)
