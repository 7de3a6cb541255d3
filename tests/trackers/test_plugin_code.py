"""Stored counts are used only while the code that gave them is unchanged."""

import importlib
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tests.support.own_code import KEEPS_ALL, KEEPS_NONE, finds_objects, runs, search, write, write_plugin
from tracktune import InputError, TracktuneError
from tracktune.execution import worker
from tracktune.trackers.plugins import installed, loading
from tracktune.trackers.registry import TrackerRef, find_tracker

pytestmark = pytest.mark.usefixtures("unlogged")

BY_PATH = (
    "spec = importlib.util.spec_from_file_location('any', HERE / 'parts/helper.py'); "
    "helper = importlib.util.module_from_spec(spec); spec.loader.exec_module(helper)"
)
TRAVELLING = {
    "beside": ("own/helper.py", "import helper"),
    "namespace package": ("own/utils/helper.py", "from utils import helper"),
    "named as an installed package": ("own/yaml.py", "import yaml as helper"),
    "importlib": ("own/helper.py", "helper = importlib.import_module('helper')"),
    "computed name": ("own/ways/plain.py", 'helper = importlib.import_module(f"ways.{Own().way}")'),
    "subfolder on the path": ("own/lib/helper.py", "sys.path[:1] = [str(HERE / 'lib')]; import helper"),
    "by path": ("own/parts/helper.py", BY_PATH),
}
WAYS = TRAVELLING | {
    "sys.path": ("lib/helper.py", "sys.path[:1] = [str(HERE / '../lib')]; import helper"),
    "editable package": ("library/kit/helper.py", "from kit import helper"),
}


def write_importing(statement, lazily, path="own/mine.py"):
    if lazily:
        return write_plugin(path, inside=statement)
    write_plugin(path)
    write(path, f"{Path(path).read_text()}\n{statement}\n")
    return f"{path}:Mine"


@pytest.mark.parametrize("lazily", [False, True], ids=["at the top", "in a function"])
@pytest.mark.parametrize("way", WAYS)
def test_an_edited_helper_runs_and_an_unchanged_one_does_not(streets, library, way, lazily):
    path, statement = WAYS[way]
    write(path, KEEPS_ALL)
    name = write_importing(statement, lazily)
    assert finds_objects(search(streets, name)) == [True, True]
    assert runs()
    search(streets, name)
    assert not runs()
    write(path, KEEPS_NONE)
    assert finds_objects(search(streets, name)) == [False, False]


@pytest.mark.parametrize("lazily", [False, True], ids=["at the top", "in a function"])
def test_a_module_is_loaded_anew_even_if_the_program_has_imported_it(streets, library, lazily):
    write("library/kit/__init__.py", "")
    write("library/kit/helper.py", KEEPS_ALL)
    write_importing("from . import helper", lazily, "library/kit/mine.py")
    importlib.import_module("kit.mine")
    programs_own = importlib.import_module("kit.helper")
    assert all(finds_objects(search(streets, "kit.mine:Mine")))
    write("library/kit/helper.py", KEEPS_NONE)
    assert not any(finds_objects(search(streets, "kit.mine:Mine")))
    assert sys.modules["kit.helper"] is programs_own


def test_an_import_that_now_leads_to_another_file_is_noticed(streets, library, monkeypatch):
    write("library/helper.py", KEEPS_ALL)
    name = write_plugin(inside="import helper")
    search(streets, name)
    monkeypatch.syspath_prepend(write("other/helper.py", KEEPS_NONE).parent.absolute())
    assert not any(finds_objects(search(streets, name)))


def test_an_optional_import_that_now_succeeds_is_noticed(streets, library):
    write("own/usual.py", KEEPS_ALL)
    name = write_plugin(inside="try: import better as helper\n        except ImportError: import usual as helper")
    search(streets, name)
    write("library/better.py", KEEPS_NONE)
    assert not any(finds_objects(search(streets, name)))


def install(library, name, version, text, requires=""):
    shutil.rmtree(next(library.glob(f"{name}-*"), "nothing"), ignore_errors=True)
    write(library / f"{name}.py", text)
    write(library / f"{name}-{version}.dist-info/METADATA", f"Name: {name}\nVersion: {version}\n{requires}")
    write(library / f"{name}-{version}.dist-info/RECORD", f"{name}.py,,\n")


def test_an_upgrade_of_what_an_installed_package_needs_counts_and_needs_a_new_process(streets, library):
    install(library, "limits", "1.0", KEEPS_ALL)
    install(library, "outer", "1.0", "from limits import LOWEST", "Requires-Dist: limits>=1\n")
    importlib.import_module("outer")
    name = write_plugin(inside="helper = importlib.import_module('outer')")
    search(streets, name)
    install(library, "limits", "2.0", "LOWEST = 9")
    with pytest.raises(InputError, match="limits has changed since this program loaded it"):
        search(streets, name)
    del sys.modules["outer"], sys.modules["limits"]
    installed.loaded_version.cache_clear()
    assert not any(finds_objects(search(streets, name)))


@pytest.mark.parametrize("lazily", [False, True], ids=["at the top", "in a function"])
@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_two_plug_ins_have_each_their_own_helper_of_one_name(streets, lazily, workers):
    trackers = []
    for folder, text in (("a", KEEPS_ALL), ("b", KEEPS_NONE)):
        write(f"{folder}/helper.py", text)
        trackers.append({"tracker": write_importing("import helper", lazily, f"{folder}/mine.py"), "label": folder})
    assert finds_objects(search(streets, None, workers, trackers=trackers)) == [True, True, False, False]
    assert "helper" not in sys.modules


@pytest.mark.slow
def test_a_helper_that_only_workers_load_for_one_value_counts(streets, library):
    write("own/usual.py", KEEPS_ALL)
    write("library/rare.py", KEEPS_ALL)
    name = write_plugin(inside="helper = __import__('rare' if self.params.way == 'other' else 'usual')")
    assert finds_objects(search(streets, name, workers=1)) == [True, True]
    runs()
    search(streets, name, workers=1)
    assert not runs()
    write("library/rare.py", KEEPS_NONE)
    assert finds_objects(search(streets, name, workers=1)) == [True, False]


@pytest.fixture
def edit_after_one_task(monkeypatch):
    """Edits a file after the first task. The others then load the plug-in anew, as new workers would."""

    def arrange(path):
        run = worker.Worker.run

        def run_then_edit(self, task, load_sequence):
            if Path(path).read_text() == KEEPS_NONE:
                loading._latest.clear()
                task = replace(task, tracker=TrackerRef(task.tracker.name, task.tracker.files))
            outcome = run(self, task, load_sequence)
            write(path, KEEPS_NONE)
            return outcome

        monkeypatch.setattr(worker.Worker, "run", run_then_edit)

    return arrange


def test_a_search_goes_on_with_the_old_text_of_a_file_that_travels(streets, edit_after_one_task):
    edit_after_one_task(write("own/helper.py", KEEPS_ALL))
    name = write_plugin(inside="import helper")
    assert all(metrics["Recall"] for metrics in search(streets, name).best[0].sequences.values())
    assert not any(finds_objects(search(streets, name)))


def test_a_search_stops_if_another_file_changes_and_its_counts_are_not_reused(streets, library, edit_after_one_task):
    edit_after_one_task(write("library/helper.py", KEEPS_ALL))
    name = write_plugin(inside="import helper")
    with pytest.raises(TracktuneError, match=r"helper\.py was not the same for all trials"):
        search(streets, name)
    assert not any(finds_objects(search(streets, name)))


def test_two_studies_of_one_search_cannot_have_two_versions_of_a_file(streets, library):
    helper = write(library / "helper.py", KEEPS_ALL)
    editing = write_plugin("a/mine.py", top=f"import helper; pathlib.Path({str(helper)!r}).write_text({KEEPS_NONE!r})")
    trackers = [{"tracker": editing, "label": "a"}, {"tracker": write_plugin("b/mine.py", inside="import helper")}]
    with pytest.raises(TracktuneError, match=r"helper\.py was not the same for all trials"):
        search(streets, None, trackers=trackers)


@pytest.mark.parametrize("way", TRAVELLING)
def test_a_plug_in_travels_with_its_lazy_helpers_and_nothing_else(streets, way):
    path, statement = TRAVELLING[way]
    write(path, KEEPS_ALL)
    for unrelated in ("own/private.py", "own/utils/private.py", "own/ways/private.py"):
        write(unrelated, "TOKEN = 1")
    reference = find_tracker(write_plugin(inside=statement))
    assert [f"own/{name}" for name, _ in reference.files] == ["own/mine.py", path]
    shutil.rmtree("own")
    on_a_node = TrackerRef(reference.name, reference.files)
    config = tracktune.Config(on_a_node, on_a_node.load().Params())
    assert tracktune.evaluate(streets, config=config).metrics["Recall"] > 0


def test_a_helper_that_the_spec_names_travels(streets):
    write("own/chosen.py", KEEPS_ALL)
    name = write_plugin(inside="helper = importlib.import_module(self.params.way)")
    assert [file for file, _ in find_tracker(name, values=["chosen"]).files] == ["mine.py", "chosen.py"]


def test_a_helper_that_only_a_trial_reveals_is_exported_too(streets):
    write("own/helper.py", KEEPS_ALL)
    result = search(streets, write_plugin(inside="helper = importlib.import_module('REPLEH'[::-1].lower())"))
    shutil.rmtree("own")
    tracktune.export("test", "best.yaml")
    data = tracktune.Data(streets, sequences=("street0", "street1"))
    assert tracktune.evaluate(data, config="best.yaml").metrics == result.best[0].metrics


def test_a_validator_may_import_a_helper_and_annotations_may_be_postponed(streets):
    write("own/limits.py", "MOST = 2")
    write(
        "own/mine.py",
        "from __future__ import annotations\nfrom typing import Literal\nimport pydantic, tracktune\n"
        "class Own(tracktune.Params):\n    size: Literal[1, 2, 3] = 1\n"
        "    @pydantic.model_validator(mode='after')\n    def fits(self):\n"
        "        import limits\n        assert self.size <= limits.MOST\n        return self\n"
        "class Mine(tracktune.Plugin):\n    Params = Own\n"
        "    def update(self, frame): return range(len(frame.boxes))\n",
    )
    result = tracktune.run_search(scenes.write_spec(streets, {"size": [1, 2, 3]}, "own/mine.py:Mine"), workers=0)
    assert (result.points, result.failed) == (2, 1)


def test_a_class_of_the_running_program_reuses_nothing(streets, monkeypatch):
    for text, expected in ((KEEPS_ALL, True), (KEEPS_NONE, False)):
        write_plugin("cell.py", top=f"class helper: {text}")
        cell = {"__file__": "cell.py"}
        exec(Path("cell.py").read_text(), cell)
        monkeypatch.setattr(sys.modules["__main__"], "Mine", cell["Mine"], raising=False)
        assert finds_objects(search(streets, "__main__:Mine")) == [expected, expected]


def test_a_class_of_the_running_program_has_the_programs_modules(streets, library, monkeypatch):
    write("library/helper.py", KEEPS_NONE)
    exec(KEEPS_ALL, vars(importlib.import_module("helper")))
    write_plugin("cell.py", inside="import helper")
    cell = {"__file__": "cell.py"}
    exec(Path("cell.py").read_text(), cell)
    monkeypatch.setattr(sys.modules["__main__"], "Mine", cell["Mine"], raising=False)
    assert finds_objects(search(streets, "__main__:Mine")) == [True, True]


IN_A_CHILD = """
import multiprocessing
def lowest():
    {}
    return helper.LOWEST
def ask():
    with multiprocessing.get_context('fork').Pool(1) as pool:
        return type('helper', (), dict(LOWEST=pool.apply(lowest)))
answer = functools.cache(ask)
"""


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("folder", "statement", "name"),
    [("own", "import helper", "own/mine.py:Mine"), ("library/kit", "from . import helper", "kit.mine:Mine")],
)
def test_a_helper_that_only_a_child_process_imports_counts(streets, library, folder, statement, name):
    write(f"{folder}/helper.py", KEEPS_ALL)
    write_plugin(f"{folder}/mine.py", top="import functools" + IN_A_CHILD.format(statement), inside="helper = answer()")
    assert all(finds_objects(search(streets, name)))
    runs()
    search(streets, name)
    assert not runs()
    write(f"{folder}/helper.py", KEEPS_NONE)
    assert not any(finds_objects(search(streets, name)))


def test_parameters_with_a_validator_can_be_pickled(streets):
    write(
        "own/mine.py",
        "import pickle, pydantic, tracktune\n"
        "class Own(tracktune.Params):\n"
        "    @pydantic.model_validator(mode='after')\n    def fits(self): return self\n"
        "class Mine(tracktune.Plugin):\n    Params = Own\n"
        "    def update(self, frame):\n"
        "        assert pickle.loads(pickle.dumps(self.params)) == self.params\n"
        "        return range(len(frame.boxes))\n",
    )
    assert tracktune.evaluate(streets, config={"tracker": "own/mine.py:Mine"}).metrics["Recall"] > 0


@pytest.fixture
def runs_only_once(library, monkeypatch):
    """A helper that adds itself to a registry, which refuses it the second time."""
    monkeypatch.setattr(tracktune, "registry", [], raising=False)
    text = "import tracktune\nassert not tracktune.registry, 'registered twice'\ntracktune.registry.append(1)\n"
    return write("library/helper.py", text + KEEPS_ALL)


def test_two_plug_ins_share_a_helper_that_cannot_run_twice_until_it_is_edited(streets, runs_only_once):
    trackers = [{"tracker": write_plugin(f"own/{name}.py", top="import helper"), "label": name} for name in "ab"]
    assert all(finds_objects(search(streets, None, trackers=trackers)))
    write(runs_only_once, runs_only_once.read_text().replace(KEEPS_ALL, KEEPS_NONE))
    with pytest.raises(InputError, match="registered twice"):
        search(streets, None, trackers=trackers)


def test_a_helper_that_cannot_run_again_after_the_programs_import_is_explained(streets, runs_only_once):
    importlib.import_module("helper")
    with pytest.raises(InputError, match=r"registered twice\. This program has imported helper already"):
        search(streets, write_plugin(top="import helper"))


def test_a_worker_that_lacks_a_class_of_the_calling_program_says_what_to_do():
    with pytest.raises(InputError, match=r"cannot go to workers: give workers=0"):
        TrackerRef("__main__:Elsewhere").load()
