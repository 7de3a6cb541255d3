"""tracktune as a process of its own."""

import contextlib
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import psutil

PROGRAM = str(Path(sys.executable).with_name("tracktune"))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found


class Started:
    """A process, and all that it starts. They inherit a mark, so that orphans can be found too."""

    def __init__(self, *command, variables=None, folder=Path(), **options):
        self._mark = uuid.uuid4().hex
        self._log = (folder / f"{self._mark}.log").absolute()
        environment = os.environ | (variables or {}) | {"TEST_MARK": self._mark}
        with self._log.open("wb") as file:
            self.process = subprocess.Popen(
                list(map(str, command)), env=environment, stdout=file, stderr=file, start_new_session=True, **options
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def family(self):
        everyone = psutil.process_iter(["environ"])
        return [each for each in everyone if (each.info["environ"] or {}).get("TEST_MARK") == self._mark]

    def wait_for(self, condition):
        def reached():
            has_ended = self.process.poll() is not None
            found = condition()
            assert found or not has_ended, self.output
            return found

        return wait_for(reached)

    def finish(self, status=0):
        assert self.process.wait(300) == status, self.output
        return self.output

    def kill(self):
        children = psutil.Process(self.process.pid).children(recursive=True) if self.process.poll() is None else []
        self.process.kill()
        for each in {*children, *self.family()}:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
