"""A failure of MLflow or of its artifact store never costs a search, and is tried again only if that may help."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import tracktune
from tracktune.api.submitted_job import MLFLOW_PATIENCE_SECONDS, accept_order, search_link
from tracktune.core.content import release
from tracktune.mlflow_log import live
from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.errors import Refused, Unreachable, explained
from tracktune.results.store import Store


@pytest.fixture
def no_waiting(monkeypatch):
    monkeypatch.setattr(live, "time", SimpleNamespace(sleep=lambda _: pytest.fail("it waits for MLflow")))


def accept(monkeypatch):
    """As a job does at its start."""
    options = {"TRACKTUNE_STORE": "/store", "MLFLOW_TRACKING_URI": None}
    order = {"release": release(), "options": options, "fallbacks": options, "skip_missing": False, "workers": None}
    Path("order.json").write_text(json.dumps(order))
    monkeypatch.setenv("TRACKTUNE_STORE", "")
    monkeypatch.setattr("tracktune.api.submitted_job._outlives_job", lambda place: True)
    return accept_order()


@pytest.mark.parametrize(
    ("status", "text", "way_out"),
    [
        (401, "Who are you?", "MLFLOW_TRACKING_TOKEN"),
        (403, '{"error_code": "PERMISSION_DENIED"}', "MLFLOW_TRACKING_TOKEN"),
        (403, "Invalid Host header - possible DNS rebinding attack detected", "--allowed-hosts"),
        (404, "Not found", "names an MLflow server"),
    ],
)
def test_a_job_is_refused_by_a_server_that_refuses(server, monkeypatch, status, text, way_out):
    server.answer = lambda path: (status, text)
    with pytest.raises(tracktune.InputError, match=way_out):
        accept(monkeypatch)


@pytest.mark.parametrize(
    ("uri", "way_out"),
    [
        ("nonsense://127.0.0.1", "it takes http://HOST:PORT"),
        ("http://", "it takes http://HOST:PORT"),
        ("mlruns", "it takes http://HOST:PORT"),
        ("mysql+pymysql://me:secret@127.0.0.1:1/mlflow", "pip install pymysql"),
    ],
)
def test_a_job_is_refused_with_an_address_that_cannot_work(monkeypatch, uri, way_out):
    monkeypatch.setitem(sys.modules, "pymysql", None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(tracktune.InputError, match=way_out) as refusal:
        accept(monkeypatch)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_job_starts_while_its_server_is_down(server, monkeypatch, status):
    server.answer = lambda path: (status, "Later")
    assert accept(monkeypatch)["mlflow_patience"] == MLFLOW_PATIENCE_SECONDS
    assert server.paths


def test_a_search_waits_for_a_server_that_is_down_and_not_for_one_that_refuses(spec, server, monkeypatch, caplog):
    pauses = []
    monkeypatch.setattr(live, "time", SimpleNamespace(sleep=pauses.append))
    server.answer = lambda path: (503 if len(pauses) < 2 else 401, "No")
    assert tracktune.run_search(spec(), mlflow_patience=MLFLOW_PATIENCE_SECONDS).points == 1
    assert len(pauses) == 2
    assert "Check the credentials" in caplog.text


@pytest.mark.parametrize(
    ("location", "module", "package"),
    [
        ("s3://bucket/runs", "boto3", "boto3"),
        ("gs://bucket/runs", "google.cloud.storage", "google-cloud-storage"),
        ("wasbs://runs@account.blob.core.windows.net/runs", "azure", "azure-storage-blob"),
    ],
)
def test_an_artifact_store_without_its_package(
    spec, users_database, no_waiting, monkeypatch, caplog, location, module, package
):
    monkeypatch.setitem(sys.modules, module, None)
    users_database.create_experiment("test", location)
    tracktune.run_search(spec(), mlflow_patience=MLFLOW_PATIENCE_SECONDS)
    assert f"pip install {package}" in caplog.text
    assert "MOTA" in tracktune.report("test")
    with pytest.raises(tracktune.InputError, match=package):
        search_link()


def test_any_error_of_an_artifact_store_spares_the_search_and_its_report(spec, users_database, no_waiting, monkeypatch):
    def fail(*_, **__):
        raise LookupError("of a kind that nobody expects")

    with monkeypatch.context() as patch:
        patch.setattr(type(users_database), "log_artifact", fail)
        result = tracktune.run_search(spec(), mlflow_patience=MLFLOW_PATIENCE_SECONDS)
    assert tracktune.sync() == ["test"]

    result.record.finished -= 1  # so that MLflow's copy is the later one
    result.save_record()
    monkeypatch.setattr(type(users_database), "download_artifacts", fail)
    assert "MOTA" in tracktune.report("test")


@pytest.mark.parametrize(
    ("name", "attributes", "kind"),
    [
        ("ClientError", {"response": {"ResponseMetadata": {"HTTPStatusCode": 403}}}, Refused),
        ("ClientError", {"response": {"ResponseMetadata": {"HTTPStatusCode": 503}}}, Unreachable),
        ("NoCredentialsError", {}, Refused),
        ("EndpointConnectionError", {}, Unreachable),
        ("Forbidden", {"code": 403}, Refused),
        ("ServiceUnavailable", {"code": 503}, Unreachable),
        ("ResourceNotFoundError", {"response": SimpleNamespace(status_code=404)}, Refused),
        ("ServiceRequestError", {}, Unreachable),
    ],
)
def test_the_errors_of_s3_gcs_and_azure_are_told_apart_inside_their_wrappers(name, attributes, kind):
    wrapper = RuntimeError("The upload failed")
    wrapper.__context__ = type(name, (Exception,), attributes)()
    assert type(explained(wrapper, "http://127.0.0.1")) is kind


def test_a_search_ends_well_where_mlflow_cannot_be_imported(spec):
    program = f"import sys, tracktune; sys.modules['mlflow'] = None; print(tracktune.run_search('{spec()}').points)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "1\n"
    assert "MLflow cannot be imported" in done.stderr


@pytest.mark.parametrize("listed", ["../outside", "search.json/../../outside", "{folder}/outside"])
def test_names_that_a_server_lists_are_not_written_outside_the_folder(server, tmp_path, listed):
    info = {"run_id": "1a", "experiment_id": "1", "artifact_uri": "mlflow-artifacts:/1/1a/artifacts"}
    run = {"info": info, "data": {"tags": [{"key": "tracktune.finished", "value": "1"}]}}
    document = {
        "experiment": {"experiment_id": "1", "name": "test", "lifecycle_stage": "active"},
        "runs": [run],
        "run": run,
        "files": [{"path": listed.format(folder=tmp_path), "is_dir": False}],
    }
    server.answer = lambda path: (200, json.dumps(document))
    (tmp_path / "download").mkdir()
    with pytest.raises(tracktune.TracktuneError):
        MlflowLog(Store()).download("test", tmp_path / "download", newer_than=0, with_tables=True)
    assert any("mlflow-artifacts" in path for path in server.paths)
    assert [path.name for path in tmp_path.iterdir()] == ["download"]


def test_an_unattended_search_is_refused_before_it_starts(spec, server, refused):
    server.answer = lambda path: (401, "Who are you?")
    assert "Check the credentials" in refused("search", spec(), "--require-mlflow")
    assert not Store().search_folders()
