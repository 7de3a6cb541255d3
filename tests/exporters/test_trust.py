"""What a record names is written only inside the output's folder, and runs only if it is known or trusted."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
import yaml

import tracktune
from tests.support import scenes
from tests.support.own_code import KEEPS_ALL, KEEPS_NONE, runs, search, write, write_plugin
from tracktune.api import lookup
from tracktune.results.search_result import SearchResult
from tracktune.trackers.tpm import embedding

pytestmark = pytest.mark.usefixtures("unlogged")

NOTE_LOADING = "open('loaded', 'w').close()\n"
NEW_OBJECTIVE = "{metric: Recall, over: mean}"


@pytest.fixture
def searched(streets):
    write("own/helper.py", KEEPS_ALL)
    result = search(streets, write_plugin(top=f"{NOTE_LOADING}import helper"))
    forget_runs()
    return result


def forget_runs():
    Path("loaded").unlink(missing_ok=True)
    runs()


def code_has_run():
    return Path("loaded").exists() or runs() > 0


def edit_study(result, **changes):
    path = result.folder / "search.json"
    record = json.loads(path.read_text())
    record["studies"][0] |= changes
    path.write_text(json.dumps(record))


def move_to_server(result, monkeypatch):
    folder = Path(shutil.move(result.folder, "downloaded")).absolute()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path.cwd()}/server.db")
    monkeypatch.setattr(lookup, "_download_if_newer", lambda *_, **__: SearchResult.load(folder))


def new_row(**options):
    (row,) = csv.DictReader(io.StringIO(tracktune.report("test", "csv", objective=NEW_OBJECTIVE, **options)))
    return row


def assert_nothing_runs(refused):
    assert float(new_row()["Recall"]) > 0
    check = tracktune.export("test", "out/best.yaml").motmetrics
    assert check["status"] == "not run"
    assert "--trust-code" in check["reason"]
    assert "--trust-code" in refused("export", "test", "-o", "new/best.yaml", "--register", "mine")
    assert not Path("new").exists()
    assert not code_has_run()


def test_ones_own_unchanged_plug_in_needs_no_option(searched, cli):
    assert "check: agrees" in cli("export", "test", "-o", "best.yaml", "--register", "mine").out
    assert yaml.safe_load(Path("best.yaml").read_text())["tracker"] == f"{Path.cwd()}/own/mine.py:Mine"


def test_a_servers_record_runs_nothing_without_the_option(searched, monkeypatch, refused, cli):
    move_to_server(searched, monkeypatch)
    assert_nothing_runs(refused)
    assert "check: agrees" in cli("export", "test", "-o", "best.yaml", "--trust-code").out


@pytest.mark.parametrize("change", [lambda: write("own/helper.py", KEEPS_NONE), lambda: shutil.rmtree("own")])
def test_a_changed_plug_in_runs_only_with_the_option_and_then_as_it_was_searched(searched, refused, change):
    change()
    assert_nothing_runs(refused)
    assert tracktune.export("test", "best.yaml", trust_code=True).motmetrics["status"] == "agrees"


def test_a_plug_in_inside_the_store_is_not_run(searched, refused):
    inside = shutil.copytree("own", "tracktune-store/own")
    edit_study(searched, tracker=f"{Path(inside).absolute()}/mine.py:Mine")
    assert_nothing_runs(refused)


@pytest.mark.parametrize("name", ["noisy:Mine", "noisy.part:Mine", "this:Mine"])
def test_a_module_that_was_not_searched_is_not_imported(searched, library, refused, name):
    write("library/noisy/__init__.py", NOTE_LOADING)
    edit_study(searched, tracker=name, tracker_files=[])
    assert_nothing_runs(refused)


def test_a_file_that_now_hides_a_module_is_not_run(streets, library):
    write("library/helper.py", KEEPS_ALL)
    search(streets, write_plugin(inside="import helper"))
    write("own/helper.py", NOTE_LOADING + KEEPS_NONE)
    assert tracktune.export("test", "best.yaml").motmetrics["status"] == "not run"
    assert not Path("loaded").exists()


@pytest.mark.parametrize("edited", ["library/kit/mine.py", "library/helper.py"])
def test_a_changed_module_is_never_mixed_with_the_old_counts(streets, library, refused, edited):
    write("library/helper.py", KEEPS_ALL)
    write_plugin("library/kit/mine.py", top=NOTE_LOADING, inside="import helper")
    search(streets, "kit.mine:Mine")
    assert tracktune.export("test", "best.yaml").motmetrics["status"] == "agrees"
    before = new_row()
    write(edited, Path(edited).read_text().replace("helper.LOWEST", "9").replace(KEEPS_ALL, KEEPS_NONE))
    forget_runs()
    assert_nothing_runs(refused)
    assert new_row(trust_code=True) == before
    assert f"{edited} has changed" in tracktune.export("test", "best.yaml", trust_code=True).motmetrics["reason"]


def test_other_results_from_the_same_code_are_not_mixed_or_blamed_on_motmetrics(streets):
    write("lowest.txt", "0")
    search(streets, write_plugin(inside="class helper: LOWEST = float(open('lowest.txt').read())"))
    before = new_row()
    write("lowest.txt", "9")
    Path("tracktune-store/counts.db").unlink()
    assert new_row() == before
    assert "gives other results now" in tracktune.export("test", "best.yaml").motmetrics["reason"]


def test_a_model_that_a_server_names_is_not_fetched(filmed, monkeypatch, refused):
    result = tracktune.run_search(scenes.write_spec(filmed, {"t_min": [1, 3]}, "tpm"), workers=0, detectors=("jumpy",))
    move_to_server(result, monkeypatch)
    assert tracktune.export("test", "best.yaml").motmetrics["status"] == "agrees"
    record = Path("downloaded/search.json")
    record.write_text(record.read_text().replace('"histogram"', '"someone/model"'))
    monkeypatch.setattr(embedding, "_download", lambda name: pytest.fail(f"{name} was fetched"))
    assert_nothing_runs(refused)


def files_here():
    return {path for path in Path().rglob("*") if path.is_file() and "tracktune-store" not in path.parts}


@pytest.mark.parametrize("options", [[], ["--trust-code"]])
@pytest.mark.parametrize(
    "path", ["../../escaped.py", "{here}/escaped.py", "a/../../escaped.py", ".bashrc", "mine.py/a.py"]
)
def test_a_path_that_leaves_the_plug_ins_folder_is_refused(searched, refused, path, options):
    edit_study(searched, tracker_files=[["mine.py", "A = 1"], [path.format(here=Path.cwd()), "A = 1"]])
    before = files_here()
    assert "plug-in" in refused("export", "test", "-o", "out/best.yaml", *options)
    assert files_here() == before


def test_no_other_field_steers_the_copy(searched):
    edit_study(searched, tracker="/gone/mine.py:../../Mine", code_version="/../../..")
    before = files_here()
    tracktune.export("test", "out/best.yaml")
    assert {path.parts[0] for path in files_here() - before} == {"out"}


@pytest.mark.parametrize("obstacle", ["other text", "linked file", "linked folder"])
def test_the_copy_replaces_nothing_and_follows_no_link(searched, refused, obstacle):
    shutil.rmtree("own")
    for _ in range(2):
        tracktune.export("test", "out/best.yaml")
    (copy,) = Path("out").glob("mine_*")
    shutil.rmtree(copy)
    Path("elsewhere").mkdir()
    if obstacle == "linked folder":
        copy.symlink_to(Path("elsewhere").absolute())
    elif obstacle == "linked file":
        copy.mkdir()
        (copy / "helper.py").symlink_to(Path("elsewhere/helper.py").absolute())
    else:
        write(copy / "helper.py", "MINE = 1")
    before = {path: path.read_bytes() for path in files_here()}
    assert "is in the way" in refused("export", "test", "-o", "out/best.yaml", "--force")
    assert {path: path.read_bytes() for path in files_here()} == before
