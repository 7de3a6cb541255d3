"""Removing a search from the store's own database."""

import sqlite3
from contextlib import closing
from pathlib import Path

import tracktune
from tests.support import scenes
from tracktune.mlflow_log.removal import forget_search
from tracktune.results.store import Store


def traces_of_runs(store):
    """The run ids that any table names, and those that have a folder."""
    with closing(sqlite3.connect(store.folder / "mlflow.db")) as connection:
        tables = ("runs", "tags", "params", "metrics", "latest_metrics")
        in_tables = {row[0] for table in tables for row in connection.execute(f"SELECT run_uuid FROM {table}")}
    return in_tables, {folder.name for folder in (store.folder / "artifacts").iterdir()}


def test_only_the_runs_and_files_of_that_search_go(streets):
    store = Store()
    tracktune.run_search(scenes.write_spec(streets, name="kept"))
    before = traces_of_runs(store)
    removed = tracktune.run_search(scenes.write_spec(streets, name="removed"))
    assert traces_of_runs(store) != before
    forget_search(store, removed.record.id)
    assert traces_of_runs(store) == before


def test_a_registered_model_stays(streets, monkeypatch):
    import mlflow.pyfunc

    store = Store()
    record = tracktune.run_search(scenes.write_spec(streets)).record
    model_uri = tracktune.export("test", "best.yaml", register="best").model_uri
    forget_search(store, record.id)
    assert traces_of_runs(store) == (set(), {record.mlflow_run})
    assert not list(store.folder.glob("artifacts/**/report.html"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{store.folder}/mlflow.db")
    assert mlflow.pyfunc.load_model(model_uri).metadata.flavors


def test_a_store_without_a_database_stays_without():
    forget_search(Store("store"), "0123")
    assert not Path("store").exists()


def test_the_files_that_runs_of_a_lost_database_left_go_too(streets):
    store = Store()
    kept = tracktune.run_search(scenes.write_spec(streets, name="kept"))
    tracktune.run_search(scenes.write_spec(streets, name="removed"))
    (store.folder / "mlflow.db").unlink()
    tracktune.remove_search("removed")
    assert [path.samefile(kept.report) for path in store.folder.glob("artifacts/**/report.html")] == [True]
