"""`store list`, `store remove` and `store clean`."""

import shutil
from pathlib import Path

import pytest

import tracktune
from tests.stores.write import logged_runs
from tests.support import scenes
from tracktune.results.store import DRAFT, Store

STORE = Path("tracktune-store")


@pytest.fixture(scope="module")
def original(streets, tmp_path_factory):
    """Two searches called "my street", and then one called "my"."""
    folder = tmp_path_factory.mktemp("store")
    for name, values in (("my street", [0.1, 0.3]), ("my street", [0.1, 0.3, 0.5]), ("my", [0.2])):
        spec = scenes.write_spec(streets, {"sigma_iou": values}, path=folder / "spec.yaml", name=name, log_top=0)
        tracktune.run_search(spec, store=folder / "store")
    return folder / "store"


@pytest.fixture
def searches(original):
    shutil.copytree(original, STORE)
    return tracktune.list_store().searches


def size_of(*paths):
    return sum(path.stat().st_size for path in paths if path.is_file())


def test_the_list_has_each_search_with_its_size(searches, cli):
    listed = cli("store", "list", "--json").json
    assert [(search["name"], search["state"], search["points"]) for search in listed["searches"]] == [
        ("my street", "finished", 2),
        ("my street", "finished", 3),
        ("my", "finished", 1),
    ]
    assert listed["searches"][0]["size"] == size_of(*(STORE / "searches" / searches[0].id).iterdir())
    assert listed["cache_size"] == size_of(STORE / "counts.db")
    assert [line.split()[0] for line in cli("store", "list").out.splitlines()[1:4]] == [
        search.id for search in searches
    ]


def test_the_list_tells_running_unfinished_and_damaged_searches(searches):
    running, unfinished, damaged = (STORE / "searches" / search.id for search in searches)
    (running / DRAFT).mkdir()
    (unfinished / "search.json").unlink()
    (unfinished / DRAFT).mkdir()
    (damaged / "search.json").write_text("{")
    with Store().exclusive(running):
        states = {search.id: search.state for search in tracktune.list_store().searches}
    assert states == {running.name: "running", unfinished.name: "unfinished", damaged.name: "damaged"}


def test_removing_the_latest_search_brings_back_the_one_before(searches, cli, refused):
    assert "2 searches are called my street" in refused("store", "remove", "my street")
    runs = len(logged_runs(STORE))
    cli("store", "remove", searches[1].id)
    assert tracktune.list_store().searches == [searches[0], searches[2]]
    assert len(logged_runs(STORE)) == runs * 2 // 3
    assert "2 points" in tracktune.report("my street", "html").partition("Best settings")[0]


def test_a_name_removes_only_the_searches_of_that_very_name(searches, cli):
    cli("store", "remove", "my")
    assert tracktune.list_store().searches == searches[:2]
    cli("store", "remove", "my street", "--all")
    assert tracktune.list_store().searches == []
    assert logged_runs(STORE) == {}
    assert size_of(*(STORE / "artifacts").rglob("*")) == 0


def test_a_damaged_search_can_be_removed(searches, cli):
    (STORE / "searches" / searches[2].id / "search.json").write_text("{")
    runs = len(logged_runs(STORE))
    cli("store", "remove", searches[2].id)
    assert len(logged_runs(STORE)) == runs * 2 // 3


@pytest.mark.parametrize("wanted", ["..", "../..", "", "*", "nope"])
def test_only_a_search_can_be_removed(searches, refused, wanted):
    assert "has no search" in refused("store", "remove", wanted)
    assert tracktune.list_store().searches == searches


@pytest.mark.parametrize("words", [("remove", "my"), ("clean",)])
def test_nothing_is_taken_from_a_running_search(searches, refused, words):
    with Store().exclusive(STORE / "searches" / searches[2].id):
        assert "is running" in refused("store", *words)
    assert tracktune.list_store().searches == searches
    assert (STORE / "counts.db").exists()


def test_cleaning_clears_the_caches_and_nothing_else(searches, filmed, cli):
    report = cli("report", "my street", "--objective", "Recall").out
    tracktune.track({"tracker": "viou", "params": {"ttl": 1}}, tracktune.Data(filmed, detectors=("jumpy",)), "results")
    assert list(STORE.glob("cache/paths-*.npz"))
    (STORE / "cache/mine.npz").write_text("the user's own")
    size = tracktune.list_store().cache_size
    assert tracktune.clean_store() == size
    assert [path.name for path in STORE.glob("cache/*")] == ["mine.npz"]
    assert not (STORE / "counts.db").exists()
    assert cli("report", "my street", "--objective", "Recall").out == report


def test_the_user_cache_is_cleared_only_on_request(searches, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    compiled = scenes.write_yaml("user/tracktune/kernels/old", {})
    other = scenes.write_yaml("user/other", {})
    cli("store", "clean")
    assert compiled.exists()
    cli("store", "clean", "--user-cache")
    assert not compiled.exists()
    assert other.exists()


def test_a_folder_that_is_not_there_is_no_store(refused):
    assert "There is no store in" in refused("store", "list")
