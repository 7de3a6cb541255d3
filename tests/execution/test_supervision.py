"""How a trial's own process ends, as its parent sees it."""

from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tracktune.execution.supervision import run_supervised
from tracktune.execution.worker import Worker

PLUGIN = """
import ctypes, os, resource, signal
import tracktune

class Ending(tracktune.Plugin):
    def update(self, frame):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        {}
"""


class Seen(BaseException):
    """Ends the search at its first task."""


@pytest.fixture
def ending_of(streets, monkeypatch):
    """What `run_supervised` gives for a plug-in that runs this statement."""

    def supervise(_, task, load_sequence):
        raise Seen(run_supervised(task, load_sequence()))

    def run(statement, **keys):
        Path("ending.py").write_text(PLUGIN.format(statement))
        spec = scenes.write_spec(streets, trackers=[{"tracker": "ending.py:Ending", **keys}])
        monkeypatch.setattr(Worker, "run", supervise)
        with pytest.raises(Seen) as seen:
            tracktune.run_search(spec, workers=0, sequences=("street0",))
        return seen.value.args[0]

    return run


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("os._exit(0)", "street0: its process died (exit status 0)."),
        ("ctypes.string_at(0)", "street0: its process died (Segmentation fault)."),
    ],
)
def test_a_trial_that_ends_its_process_fails(ending_of, statement, cause):
    assert ending_of(statement).failures == {0: cause}


@pytest.mark.slow
def test_a_trial_that_hangs_where_no_signal_reaches_it_fails(ending_of):
    outcome = ending_of("sum(range(10**18))", timeout=2)
    assert outcome.failures == {0: "street0: still running after the timeout of 2 s."}


def test_a_trial_that_is_killed_has_not_failed(ending_of):
    assert str(ending_of("os.kill(os.getpid(), signal.SIGTERM)")) == "its process died (killed by SIGTERM)"
