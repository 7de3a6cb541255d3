"""tracktune as a process of its own."""

import contextlib
import os
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

PROGRAM = str(Path(sys.executable).with_name("tracktune"))
BACKSTOP_SECONDS = 900
"""Only a broken test waits this long, however busy the machine is."""


def wait_for(condition, pause=0.05, explain=lambda: ""):
    """Return what `condition` gives, once that is true."""
    deadline = time.monotonic() + BACKSTOP_SECONDS
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"waited in vain\n{explain()}"
        time.sleep(pause)
    return outcome


def _signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


class Started:
    """A process, and all that it starts. They inherit a mark, so that orphans can be found too."""

    def __init__(self, *command, variables=None, folder=Path(), **options):
        self._mark = uuid.uuid4().hex
        self._log = (folder / f"{self._mark}.log").absolute()
        environment = os.environ | (variables or {}) | {"TEST_MARK": self._mark}
        with self._log.open("wb") as file:
            options = {"stdout": file, "stderr": file, **options}
            self.process = subprocess.Popen(list(map(str, command)), env=environment, start_new_session=True, **options)

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def family(self):
        """The living processes that have the mark."""
        everyone = psutil.process_iter(["environ"])
        return [process for process in everyone if (process.info["environ"] or {}).get("TEST_MARK") == self._mark]

    def wait_for(self, condition, pause=0.05):
        """Like the function, but fail at once if the process ends first."""

        def reached():
            has_ended = self.process.poll() is not None
            outcome = condition()
            assert outcome or not has_ended, self.output
            return outcome

        return wait_for(reached, pause, explain=lambda: self.output)

    def finish(self, status=0):
        """Wait for the process, check its exit status, and return its output."""
        wait_for(lambda: self.process.poll() is not None, explain=lambda: self.output)
        assert self.process.returncode == status, self.output
        return self.output

    def assert_nothing_is_left(self):
        """A killed process may take a while to go. Stopping them all lets only such processes go."""
        _signal_all(self.family(), signal.SIGSTOP)
        wait_for(lambda: not self.family(), explain=self.family)

    def press_ctrl_c(self):
        """A terminal signals the whole process group."""
        os.killpg(self.process.pid, signal.SIGINT)

    def kill(self):
        """End them as a power cut would: all are stopped first, so that none reacts to the death of another."""
        processes = set(self.family())
        if self.process.poll() is None:
            leader = psutil.Process(self.process.pid)
            processes |= {leader, *leader.children(recursive=True)}
        _signal_all(processes, signal.SIGSTOP)
        _signal_all({*processes, *self.family()}, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
