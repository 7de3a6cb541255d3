"""Users' own trackers."""

import inspect
import shutil
import textwrap
from pathlib import Path

import pandas as pd
import pytest
import yaml

import tracktune
from tests.support import scenes
from tests.support.gates import Diary
from tests.support.processes import PROGRAM, Started
from tests.support.scenes import REPOSITORY


@pytest.fixture
def plugin():
    shutil.copy(REPOSITORY / "tests/support/plugins.py", "mine.py")
    return "mine.py:Cells"


@pytest.mark.slow
def test_a_failing_trial_is_recorded_with_its_cause_and_the_search_goes_on(plugin, streets, cli):
    causes = {
        "raises": "street0, frame 21: ValueError: no such luck",
        "hangs": "after the timeout of 1800 s",
        "repeats": "id 3 appears twice",
        "miscounts": "ids of shape",
        "crashes": "its process died",
    }
    spec = scenes.write_spec(streets, {"fault": [*causes, "prints"], "t_min": [1, 5]}, plugin)
    summary = cli("search", spec, "--sequence", "street0", "--json").json
    assert (summary["points"], summary["failed"]) == (2, 10)
    assert set(pd.read_parquet(summary["table"])["fault"]) == {"prints"}
    for failure, (fault, cause) in zip(summary["failures"], causes.items(), strict=True):
        assert failure["params"] == {"fault": fault}
        assert cause in failure["cause"]


def test_a_plug_in_that_hangs_is_stopped_at_its_own_timeout(plugin, streets, cli):
    trackers = [{"tracker": "mine.py:Stuck", "timeout": 0.05}, {"tracker": plugin, "space": {"cell": [20, 40]}}]
    spec = scenes.write_spec(streets, trackers=trackers)
    summary = cli("search", spec, "--sequence", "street0", "--workers", 0, "--json").json
    assert summary["points"] == 2
    (failure,) = summary["failures"]
    assert "after the timeout of 0.05 s" in failure["cause"]


def test_compiling_our_kernels_does_not_count_against_the_timeout(streets):
    """In a new process, which has still to compile or load every kernel."""
    spec = scenes.write_spec(streets, None, f"{REPOSITORY}/tests/support/watchful.py:Watchful")
    with Started(PROGRAM, "search", spec, "--workers", 0) as search:
        search.finish()
    assert set(Path("events").read_text().splitlines()) == {"plug-in timed", "compiler untimed"}


def test_failed_trials_are_tried_again_and_finished_ones_are_not(plugin, streets):
    diary = Diary()
    spec = scenes.write_spec(streets, {"fault": ["none", "raises"], "diary": str(diary.path)}, plugin)
    assert tracktune.run_search(spec, workers=0).failed == 1
    assert len(diary.runs()) == 8
    assert tracktune.run_search(spec, workers=0).failed == 1
    assert len(diary.runs()) == 12


@pytest.mark.parametrize("edited", ["mine.py", "helper.py"])
def test_edited_code_never_reuses_results(streets, edited):
    Path("helper.py").write_text("LOWEST = 0\n")
    Path("mine.py").write_text(
        "import numpy as np, tracktune, helper\nLOWEST = 0\n"
        "class Mine(tracktune.Plugin):\n"
        "    def update(self, frame):\n"
        "        return np.where(frame.scores > LOWEST + helper.LOWEST, np.arange(len(frame.scores)), -1)\n"
    )
    spec = scenes.write_spec(streets, None, "mine.py:Mine")
    before = tracktune.run_search(spec, workers=0).best[0].metrics["FN"]
    Path(edited).write_text(Path(edited).read_text().replace("LOWEST = 0", "LOWEST = 0.8"))
    assert tracktune.run_search(spec, workers=0).best[0].metrics["FN"] > before


def test_export_writes_the_code_that_was_searched_if_it_has_gone(plugin, streets):
    result = tracktune.run_search(scenes.write_spec(streets, None, plugin), workers=0)
    Path("mine.py").unlink()
    tracktune.export("test", "out/best.yaml")
    assert tracktune.evaluate(streets, config="out/best.yaml").metrics == result.best[0].metrics


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine.py:Cell", "Did you mean Cells?"),
        ("gone.py:Cells", "gone.py: no such file"),
        ("mine.py:CellParams", "must be a subclass of tracktune.Plugin"),
        ("no.such.module:Name", "cannot be loaded: ModuleNotFoundError"),
    ],
)
def test_a_plug_in_that_cannot_be_loaded_is_bad_input(plugin, streets, refused, name, message):
    assert message in refused("search", scenes.write_spec(streets, None, name))


def write_plugin(fields):
    Path("mine.py").write_text(
        f"import pathlib, pydantic, tracktune\nclass Own(tracktune.Params):\n{textwrap.indent(fields, '    ')}\n"
        "class Mine(tracktune.Plugin):\n    Params = Own\n    def update(self, frame): return range(len(frame.boxes))\n"
    )
    return "mine.py:Mine"


def test_a_rule_between_parameters_fails_only_the_trials_that_break_it(streets):
    rule = (
        "@pydantic.model_validator(mode='after')\ndef ordered(self):\n    assert self.low < self.high\n    return self"
    )
    name = write_plugin(f"low: int = 1\nhigh: int = 2\n{rule}")
    result = tracktune.run_search(scenes.write_spec(streets, {"low": [5, 7], "high": [6, 8]}, name), workers=0)
    assert (result.points, result.failed) == (3, 1)


@pytest.mark.parametrize(
    "field", ["size: int", "size: int | str = 1", "size: list[float] = []", "size: pathlib.Path = '.'"]
)
def test_a_parameter_that_no_table_can_hold_is_refused(streets, refused, field):
    spec = scenes.write_spec(streets, None, write_plugin(field))
    assert "the parameter size needs a default" in refused("search", spec)


def test_trackers_may_give_one_name_different_types(streets):
    mine = {"tracker": write_plugin("t_min: str = 'few'\nsigma_h: bool = True"), "space": {"t_min": ["few", "many"]}}
    spec = scenes.write_spec(streets, trackers=[{"tracker": "iou", "space": scenes.SMALL_GRID}, mine])
    tracktune.run_search(spec, workers=0)
    for label, kinds in (("iou", [int, float]), ("Mine", [str, bool])):
        params = tracktune.export("test", "best.yaml", label=label, objective="Recall").winner.config["params"]
        assert [type(params[name]) for name in ("t_min", "sigma_h")] == kinds


def test_the_roboflow_export_is_that_librarys_constructor_arguments(streets):
    import trackers

    tracktune.run_search(scenes.write_spec(streets, {"lost_track_buffer": [5, 20]}, "bytetrack"), workers=0)
    params = yaml.safe_load(tracktune.export("test", "best.yaml").path.read_text())["params"]
    assert "lost_track_buffer" in params.keys() <= inspect.signature(trackers.ByteTrackTracker).parameters.keys()
    trackers.ByteTrackTracker(**params)
