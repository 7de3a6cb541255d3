"""Small plug-ins whose results show which version of a helper has run."""

import sys
from pathlib import Path

import pandas as pd
import pytest

import tracktune
from tests.support import scenes
from tracktune.mlflow_log.live import LiveLog
from tracktune.trackers.plugins.modules import attributes_of

PLUGIN = """\
import importlib, importlib.util, pathlib, sys
import numpy as np
import tracktune
HERE = pathlib.Path(__file__).parent
{top}

class Own(tracktune.Params):
    way: str = tracktune.param("plain", search=["plain", "other"])

class Mine(tracktune.Plugin):
    Params = Own

    def update(self, frame):
        if frame.index == 0:
            with open({diary!r}, "a") as diary:
                print(self.params.way, file=diary)
        {inside}
        return np.where(frame.scores > helper.LOWEST, np.arange(len(frame.scores)), -1)
"""
KEEPS_ALL = "LOWEST = 0.0\n"
KEEPS_NONE = "LOWEST = 9.0\n"
"""Of the same length, so that Python's cached bytecode cannot tell them apart within a second."""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def write_plugin(path="own/mine.py", top="", inside="pass"):
    """It keeps the detections above `helper.LOWEST`. `top` or `inside` must get hold of `helper`."""
    write(path, PLUGIN.format(top=top, inside=inside, diary=str(Path("runs").absolute())))
    return f"{path}:Mine"


def runs():
    """How many runs of a plug-in have started since the last call."""
    count = len(Path("runs").read_text().split()) if Path("runs").exists() else 0
    Path("runs").unlink(missing_ok=True)
    return count


def search(data, tracker, workers=0, **keys):
    spec = scenes.write_spec(data, None, tracker, **keys)
    return tracktune.run_search(spec, workers=workers, sequences=("street0", "street1"))


def finds_objects(result):
    """For each point."""
    return (pd.read_parquet(result.table)["Recall"] > 0).tolist()


@pytest.fixture
def unlogged(monkeypatch):
    """Spares a test the time that logging to MLflow takes."""
    monkeypatch.setattr(LiveLog, "progress", lambda *_: None)
    monkeypatch.setattr(LiveLog, "publish", lambda _, result, *__, **___: result)


@pytest.fixture
def library(monkeypatch):
    """A folder on the path of this process and of those that it starts, as that of an editable package is."""
    folder = Path("library").absolute()
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    yield folder
    for name, module in list(sys.modules.items()):
        if str(attributes_of(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]
