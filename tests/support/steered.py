"""The `tracktune` command, with a breakpoint or a clock of the test's. `gates.py` gives the options.

Audit events (https://docs.python.org/3/library/audit_events.html) name a moment without naming our own functions.
"""

import argparse
import itertools
import re
import runpy
import sys
import time
from pathlib import Path

from tracktune.core import clock


def stop_at(wanted_event, pattern, occurrence, sign):
    matches = itertools.count(1)

    def hook(event, arguments):
        if event != wanted_event or not re.search(pattern, repr(arguments[:2])):
            return
        if next(matches) == int(occurrence):
            Path(sign).touch()
            while True:
                time.sleep(0.02)  # briefly, since a signal that goes to another thread does not end a sleep

    sys.addaudithook(hook)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--stop-at", nargs=4, metavar=("EVENT", "PATTERN", "OCCURRENCE", "SIGN"))
    parser.add_argument("--clock", type=Path, help="a file with a line for each second that has passed")
    parser.add_argument("words", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if options.stop_at:
        stop_at(*options.stop_at)
    if options.clock:
        clock.now = lambda: float(options.clock.read_text().count("\n"))
    sys.argv = ["tracktune", *options.words]
    runpy.run_module("tracktune", run_name="__main__")
