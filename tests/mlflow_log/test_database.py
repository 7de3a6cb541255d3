"""The store's own database, and a database of the user's."""

import json
import shutil
import sqlite3
import urllib.request
from contextlib import closing
from pathlib import Path

import pytest

import tracktune
from tracktune.mlflow_log.client import MlflowLog
from tracktune.results.store import Store

DATABASE = Path("tracktune-store/mlflow.db")
REVISION_OF_MLFLOW_2_22 = "0584bdc529eb"


@pytest.fixture(scope="module")
def old_database(tmp_path_factory):
    """With the schema of MLflow 2.22, and an experiment."""
    import sqlalchemy
    from alembic import command
    from mlflow.store.db.utils import InitialBase, _get_alembic_config

    path = tmp_path_factory.mktemp("old") / "mlflow.db"
    InitialBase.metadata.create_all(sqlalchemy.create_engine(f"sqlite:///{path}"))
    command.upgrade(_get_alembic_config(f"sqlite:///{path}"), REVISION_OF_MLFLOW_2_22)
    execute(path, "INSERT INTO experiments (experiment_id, name, lifecycle_stage) VALUES (7, 'earlier', 'active')")
    return path


def execute(database, statement):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


def test_an_old_database_is_backed_up_and_migrated_even_after_an_interruption(spec, old_database, monkeypatch):
    import mlflow.db

    def interrupted(uri):
        execute(uri.removeprefix("sqlite:///"), "DROP TABLE experiments")
        raise KeyboardInterrupt

    DATABASE.parent.mkdir()
    shutil.copy(old_database, DATABASE)
    with monkeypatch.context() as patch:
        patch.setattr(mlflow.db.upgrade, "callback", interrupted)
        with pytest.raises(KeyboardInterrupt):
            MlflowLog(Store()).check()
    assert DATABASE.read_bytes() == old_database.read_bytes()

    assert tracktune.run_search(spec()).record.mlflow_run
    assert {"earlier", "test"} <= {experiment.name for experiment in MlflowLog(Store()).client.search_experiments()}
    (backup,) = DATABASE.parent.glob("mlflow-*.db")
    assert execute(backup, "SELECT version_num, name FROM alembic_version, experiments") == [
        (REVISION_OF_MLFLOW_2_22, "earlier")
    ]


def test_an_old_database_of_the_users_is_left_alone(spec, old_database, monkeypatch, caplog):
    shutil.copy(old_database, "mine.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mine.db")
    tracktune.run_search(spec())
    assert "mlflow db upgrade" in caplog.text
    assert Path("mine.db").read_bytes() == old_database.read_bytes()


def test_a_database_from_a_later_mlflow_is_refused(spec, refused):
    tracktune.run_search(spec())
    execute(DATABASE, "UPDATE alembic_version SET version_num = 'future'")
    assert "written by a later MLflow" in refused("dashboard")


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: data[::-1],
        lambda data: data[:-40_000] + b"\xff" * 40_000,
    ],
    ids=["truncated", "emptied", "no database", "garbled"],
)
def test_a_damaged_database_gets_one_message_whose_way_out_works(spec, cli, refused, damage):
    tracktune.run_search(spec())
    DATABASE.write_bytes(damage(DATABASE.read_bytes()))
    for command in ("sync", "dashboard", "export test -o best.yaml --register best"):
        assert "mlflow.db is damaged" in refused(*command.split())
    assert cli("search", spec(name="next")).err.count("mlflow.db is damaged") == 1
    cli("report", "next")
    DATABASE.rename("damaged.db")
    assert sorted(tracktune.sync()) == ["next", "test"]
    assert execute(DATABASE, "SELECT count(*) FROM tags WHERE key = 'tracktune.finished'") == [(2,)]


def test_a_search_called_default_keeps_its_artifacts_in_the_store(spec, tmp_path):
    MlflowLog(Store()).check()
    execute(DATABASE, f"UPDATE experiments SET artifact_location = '{tmp_path}/outside'")
    tracktune.run_search(spec(name="Default"))
    assert not Path("outside").exists()
    assert list(DATABASE.parent.glob("artifacts/*/artifacts/config.yaml"))


def test_a_file_is_stored_once_and_its_artifact_follows_a_second_search(spec):
    for _ in range(2):
        result = tracktune.run_search(spec())
        artifacts = DATABASE.parent / "artifacts" / result.record.mlflow_run / "artifacts"
        assert all(path.samefile(artifacts / path.name) for path in result.files)
        assert len(list(artifacts.iterdir())) == len(result.files)


def test_files_are_copied_where_there_are_no_hard_links(spec, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("os.link", refuse)
    result = tracktune.run_search(spec())
    (artifact,) = DATABASE.parent.glob("artifacts/*/artifacts/report.html")
    assert artifact.read_bytes() == result.report.read_bytes()


@pytest.mark.parametrize(
    ("uri", "absolute"),
    [("sqlite:///a.db", "sqlite:///{}/a.db"), ("mlruns", "{}/mlruns"), ("file:./mlruns", "file://{}/mlruns")],
)
def test_a_relative_address_is_made_absolute(monkeypatch, uri, absolute):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    assert MlflowLog(Store()).uri == absolute.format(Path.cwd())


@pytest.mark.slow
def test_the_dashboard_shows_a_database_with_a_relative_path(spec, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")
    result = tracktune.run_search(spec())
    run = result.record.mlflow_run
    with tracktune.dashboard(port=0) as board:
        address = board.runs.partition("/#")[0]
        with urllib.request.urlopen(f"{address}/api/2.0/mlflow/runs/get?run_id={run}") as answer:
            assert json.load(answer)["run"]["info"]["status"] == "FINISHED"
        with urllib.request.urlopen(f"{address}/get-artifact?run_uuid={run}&path=report.html") as answer:
            assert answer.read() == result.report.read_bytes()
