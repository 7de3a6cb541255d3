"""What the user deletes in MLflow stays deleted, and what MLflow loses is logged again."""

import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

import tracktune
from tracktune.api.lookup import open_search
from tracktune.mlflow_log.client import MlflowLog
from tracktune.results.store import Store


def active_runs(client):
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return {run.info.run_id for run in client.search_runs(experiments)}


def delete_experiment(client, run_id):
    client.delete_experiment(client.get_run(run_id).info.experiment_id)


def test_a_deleted_experiment_stays_deleted_and_a_new_search_is_found(spec, users_database, monkeypatch):
    monkeypatch.setattr("tracktune.api.dashboard.mlflow_server", lambda *_: nullcontext())
    deleted = set()
    for sigma_iou in (0.31, 0.32, 0.33):
        run_id = tracktune.run_search(spec(space={"sigma_iou": [sigma_iou]})).record.mlflow_run
        assert not active_runs(users_database) & deleted
        with open_search("test", Store("elsewhere")) as downloaded:
            assert downloaded.record.mlflow_run == run_id
        with tracktune.dashboard(port=0) as board:
            assert run_id in board.report

        deleted |= active_runs(users_database)
        delete_experiment(users_database, run_id)
        with tracktune.dashboard(port=0) as board:
            assert board.report is None
        assert not active_runs(users_database)


def test_a_search_with_the_name_of_a_stand_in_stays_apart(spec, users_database):
    users_database.delete_experiment(users_database.create_experiment("test"))
    runs = [tracktune.run_search(spec(name=name)).record.mlflow_run for name in ("test", "test (2)")]
    assert [MlflowLog(Store()).latest_search(name).info.run_id for name in ("test", "test (2)")] == runs


@pytest.mark.parametrize("has_receipt", [True, False], ids=["now", "first release"])
@pytest.mark.parametrize("with_artifacts", [False, True])
def test_sync_fills_a_deleted_database_again(spec, with_artifacts, has_receipt):
    result = tracktune.run_search(spec())
    if not has_receipt:
        next(result.folder.glob("logged-*")).unlink()
    before = active_runs(MlflowLog(Store()).client)
    assert tracktune.sync() == []
    Path("tracktune-store/mlflow.db").unlink()
    if with_artifacts:
        shutil.rmtree("tracktune-store/artifacts")
    assert tracktune.sync() == ["test"]
    assert len(active_runs(MlflowLog(Store(shutil.copytree("tracktune-store", "copy"))).client)) == len(before)
    assert tracktune.sync() == []


def test_sync_fills_a_database_that_was_put_back_from_a_backup_and_no_other(spec, users_database, server, monkeypatch):
    server_uri = MlflowLog(Store()).uri
    backup = Path("users.db").read_bytes()
    with monkeypatch.context() as patch:
        patch.setenv("MLFLOW_TRACKING_URI", users_database.tracking_uri)
        tracktune.run_search(spec())
        Path("users.db").write_bytes(backup)
        assert tracktune.sync() == ["test"]
    assert MlflowLog(Store()).uri == server_uri
    assert tracktune.sync() == []
    assert not server.paths


def test_sync_leaves_deleted_runs_deleted_even_once_they_are_purged(spec, users_database, monkeypatch):
    from mlflow.cli import gc

    monkeypatch.setattr("mlflow.tracking._tracking_service.utils._tracking_uri", None)  # gc sets it for good
    delete_experiment(users_database, tracktune.run_search(spec()).record.mlflow_run)
    assert tracktune.sync() == []
    gc.main(["--backend-store-uri", users_database.tracking_uri], standalone_mode=False)
    assert users_database.get_experiment_by_name("test") is None
    assert tracktune.sync() == []
