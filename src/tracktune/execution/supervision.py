"""Runs a trial in a process of its own, to see how that process ends.

Ray reports a plug-in that crashes and a worker that is killed in the same words. A parent process can tell them apart.
"""

import mmap
import os
import pickle
import signal
import subprocess
import tempfile
from typing import IO

from tracktune.core.sequence import Sequence
from tracktune.execution.deaths import Death, Reason
from tracktune.execution.subprocesses import exit_with_parent, start_python
from tracktune.execution.time_limit import HARD_STOP_MARK, timeout_cause
from tracktune.execution.worker import Outcome, Task, Worker

SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)


def run_supervised(task: Task, sequence: Sequence) -> Outcome | Death:
    """Run a task of one trial. The trial fails if it ends its own process; if that is killed, nothing is decided."""
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as reply, tempfile.TemporaryFile() as errors:
        pickle.dump((task, sequence), request)
        request.seek(0)
        files = (request.fileno(), reply.fileno())
        with start_python(_serve, *files, pass_fds=files, stdout=subprocess.DEVNULL, stderr=errors) as child:
            status = child.wait()
        if -status in SIGNALS_FROM_OUTSIDE:
            return Death(Reason.PROCESS_ENDED, f"killed by {signal.Signals(-status).name}")
        reply.seek(0)
        if answer := reply.read():
            outcome: Outcome | Exception = pickle.loads(answer)
            if isinstance(outcome, Exception):
                raise outcome
            return outcome
        if _contains(errors, HARD_STOP_MARK):
            return Outcome.of_failed_trial(timeout_cause(sequence.title, task.timeout))
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Outcome.of_failed_trial(f"{sequence.title}: {Death(Reason.PROCESS_ENDED, str(ending))}.")


def _contains(file: IO[bytes], text: bytes) -> bool:
    if os.fstat(file.fileno()).st_size == 0:
        return False
    with mmap.mmap(file.fileno(), 0) as content:
        return content.find(text) >= 0


def _serve(request_descriptor: int, reply_descriptor: int) -> None:
    exit_with_parent()
    outcome: Outcome | Exception
    try:
        with os.fdopen(request_descriptor, "rb") as request:
            task, sequence = pickle.load(request)
        outcome = Worker(may_exit=True).run(task, lambda: sequence)
    except Exception as error:  # the parent raises it
        outcome = error
    with os.fdopen(reply_descriptor, "wb") as reply:
        reply.write(pickle.dumps(outcome))
    os._exit(0)  # without waiting for any thread that the plug-in has left
