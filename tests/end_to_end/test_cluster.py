"""A Ray head, a second node, MLflow and PostgreSQL, started with the commands of docker/compose.yaml."""

import ctypes
import http.client
import json
import os
import shlex
import shutil
import signal
import time
from collections import Counter
from pathlib import Path

import pytest
import yaml

import tracktune
from tests.offline import is_offline
from tests.support import compose, scenes
from tests.support.checks import assert_same_table
from tests.support.compose import HEAD, JOBS_API, MLFLOW
from tests.support.processes import PROGRAM, Started, wait_for
from tests.support.scenes import REPOSITORY

pytestmark = [
    pytest.mark.xdist_group("cluster"),
    pytest.mark.skipif(not is_offline(), reason="needs the network namespace that `make test` makes with unshare"),
    pytest.mark.skipif(compose.POSTGRES is None, reason="needs PostgreSQL: apt-get install postgresql"),
]
PLUGIN = f"{REPOSITORY}/tests/support/plugins.py:Cells"
TRIALS, SEQUENCES = 24, 4
RUNS = 5
"""The search, its study, the defaults and two leading points."""


@pytest.fixture(scope="module")
def cluster():
    services = compose.Compose()
    try:
        services.up()
        yield services
    finally:
        services.down()


@pytest.fixture
def laptop(cluster):
    """Starts a command as a user would who has the token and the address of MLflow."""
    started = []

    def start(*words, **variables):
        known = {"RAY_AUTH_TOKEN": cluster.token, "MLFLOW_TRACKING_URI": MLFLOW, "HOME": str(cluster.folder)}
        cache = {"XDG_CACHE_HOME": cluster.variables("head")["XDG_CACHE_HOME"]}
        started.append(Started(PROGRAM, *words, variables=known | cache | variables))
        return started[-1]

    yield start
    for each in started:
        each.kill()


class SlowSearch:
    """A search that takes a few seconds, and whose tracker notes each of its runs."""

    def __init__(self, data, folder, name):
        self.name, self.diary, self.store = name, folder / "diary", Path("store").absolute()
        space = {"cell": list(range(16, 16 + TRIALS)), "t_min": [1, 3, 9], "diary": str(self.diary)}
        self.spec = scenes.write_spec(data, space, PLUGIN, name=name)
        self.diary.write_text("")
        self.here = ("search", self.spec, "--store", self.store, "--ray-address", HEAD)
        self.submit = ("submit", self.spec, "--store", self.store)

    def runs(self):
        return [line.split() for line in self.diary.read_text().splitlines()]

    def has_run(self, count):
        return lambda: len(self.runs()) >= count

    def has_written(self, pattern):
        return lambda: list(self.store.glob(f"searches/*/{pattern}"))


@pytest.fixture(scope="module")
def undisturbed(streets, tmp_path_factory):
    """The folder of the diary, and the table of a local run."""
    folder = tmp_path_factory.mktemp("slow")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, tracktune.run_search(SlowSearch(streets, folder, "local").spec, workers=0).table


@pytest.fixture
def slow(cluster, streets, undisturbed, request):
    """Checks afterwards that the table and the logged runs are those of an undisturbed search."""
    search = SlowSearch(streets, undisturbed[0], request.node.name)
    yield search
    (table,) = search.has_written("table.parquet")()
    assert_same_table(table, undisturbed[1])
    assert Counter(run.info.status for run in logged_runs(search.name)) == {"FINISHED": RUNS}


def logged_runs(name):
    import mlflow

    client = mlflow.MlflowClient(MLFLOW)
    experiment = client.get_experiment_by_name(name)
    return client.search_runs([experiment.experiment_id]) if experiment else []


def job_of(output):
    return output.split("Job:")[1].split()[0]


def test_submit_then_report_and_export_through_mlflow_equal_a_local_run(laptop, streets, cli):
    data = Path(shutil.copytree(streets, "data")).absolute()
    reference = {"tracker": "iou", "params": {"sigma_iou": 0.3}, "published": {"name": "paper"}}
    entry = {"tracker": "iou", "space": scenes.SMALL_GRID, "references": [scenes.write_yaml("r.yaml", reference).name]}
    spec = scenes.write_spec(
        data, name="submitted", trackers=[entry], objectives=["MOTA", {"metric": "IDF1", "name": "ids"}]
    )
    cli("search", spec, "--store", "local")
    reports = [("report", "submitted", "--format", "csv", *extra) for extra in ((), ("--objective", "Recall"))]
    local = cli(*reports[0], "--store", "local").out
    cli("export", "submitted", "-o", "local.yaml", "--store", "local")

    output = laptop("submit", spec, "--wait", MLFLOW_TRACKING_URI="").finish()
    assert f"MLflow: {MLFLOW}/#/experiments/" in output
    assert "81 points" in output
    shutil.rmtree(data)
    assert laptop(*reports[0]).finish() == local
    assert cli(*reports[1], "--store", "local").out in laptop(*reports[1]).finish()
    laptop("export", "submitted", "-o", "remote.yaml", "--register", "submitted").finish()
    here, there = (yaml.safe_load(Path(name).read_text()) for name in ("local.yaml", "remote.yaml"))
    assert (there["params"], there["provenance"]["metrics"]) == (here["params"], here["provenance"]["metrics"])
    assert there["provenance"]["motmetrics"]["status"] == "not run"
    assert [job_of(output), "submitted", "SUCCEEDED"] in [
        line.split()[:3] for line in laptop("jobs", "list").finish().splitlines()
    ]
    assert "81 points" in laptop("jobs", "logs", job_of(output)).finish()


def test_a_killed_worker_then_a_new_node_then_a_killed_node(cluster, laptop, slow):
    driver = laptop(*slow.here)
    driver.wait_for(slow.has_run(6))
    os.kill(int(slow.runs()[-1][0]), signal.SIGKILL)
    driver.wait_for(slow.has_run(30))
    cluster.kill("worker")
    before = {pid for pid, *_ in slow.runs()}
    cluster.start("worker")
    driver.finish()
    assert {pid for pid, *_ in slow.runs()} - before


def test_a_driver_killed_at_any_moment(laptop, slow):
    moments = [slow.has_written("draft"), slow.has_run(60), slow.has_written("draft/table.parquet")]
    for moment in [*moments, lambda: len(logged_runs(slow.name)) > 2]:
        driver = laptop(*slow.here)
        driver.wait_for(moment)
        driver.kill()
    laptop(*slow.here).finish()
    assert len(slow.runs()) < 1.5 * TRIALS * SEQUENCES


def test_a_second_start_is_refused_and_ctrl_c_prints_the_best_so_far(laptop, slow):
    driver = laptop(*slow.here)
    driver.wait_for(slow.has_run(50))
    driver.process.send_signal(signal.SIGSTOP)
    assert "already running" in laptop(*slow.here).finish(2)
    driver.process.send_signal(signal.SIGCONT)
    os.killpg(driver.process.pid, signal.SIGINT)
    assert "Best so far:\n  Cells on default: MOTA" in driver.finish(1)
    laptop(*slow.here).finish()


def test_jobs_stop(laptop, slow):
    job = job_of(laptop(*slow.submit, "--workers", 1).finish())
    wait_for(slow.has_run(10))
    assert laptop("jobs", "stop", job).finish() == f"{job}: STOPPED\n"
    assert not slow.has_written("table.parquet")()
    laptop(*slow.submit, "--wait").finish()


def test_a_full_disk(laptop, slow):
    def resize(size, remount=32):
        assert ctypes.CDLL(None).mount(b"tmpfs", bytes(slow.store), b"tmpfs", remount, f"size={size}".encode()) == 0

    slow.store.mkdir()
    resize("1m", remount=0)
    for size in ("44k", "1m"):  # full while counts arrive, and then while the report is written
        resize(size)
        assert "the disk is full" in laptop(*slow.here).finish(1)
    resize("100m")
    laptop(*slow.here).finish()


def test_mlflow_down_in_mid_search(cluster, laptop, slow):
    driver = laptop(*slow.here, "--workers", 1)
    driver.wait_for(lambda: logged_runs(slow.name))
    cluster.kill("mlflow")
    try:
        assert "The results are in the store" in driver.finish()
    finally:
        cluster.start("mlflow")
        cluster.await_health("mlflow")
    assert slow.name in laptop("sync", "--store", slow.store).finish()


@pytest.mark.parametrize(
    ("words", "variables", "message"),
    [
        ("submit --address http://127.0.0.1:8266", {}, "No Ray cluster answers at"),
        (f"submit --address {MLFLOW}", {}, "does not answer as Ray's Jobs API"),
        ("submit", {"RAY_AUTH_TOKEN": ""}, "Set RAY_AUTH_TOKEN"),
        ("submit", {"RAY_AUTH_TOKEN": "wrong"}, "Set RAY_AUTH_TOKEN"),
        ("submit", {"PYTHONPATH": "other"}, "Install the same"),
        ("submit --data /nowhere", {}, "On the cluster: /nowhere: no such folder"),
        ("submit --label nope", {}, "no tracker labelled nope"),
        ("submit --tracking-uri sqlite:///here.db", {}, "would be lost"),
        ("search --ray-address 127.0.0.1:6380", {}, "No Ray cluster answers at"),
        (f"search --ray-address {HEAD}", {"RAY_AUTH_TOKEN": ""}, "Set RAY_AUTH_TOKEN"),
        (f"search --ray-address {HEAD}", {"RAY_AUTH_TOKEN": "wrong"}, "Set RAY_AUTH_TOKEN"),
        (f"search --ray-address {HEAD}", {"PYTHONPATH": "other"}, "Install the same"),
    ],
)
def test_a_mistake_gets_a_clear_message_soon(laptop, streets, words, variables, message):
    if "PYTHONPATH" in variables:
        other = Path(shutil.copytree(Path(tracktune.__file__).parent, "other/tracktune"), "__init__.py")
        other.write_text(other.read_text().replace(tracktune.__version__, "99.0"))
    started = time.monotonic()
    output = laptop(*words.split(), scenes.write_spec(streets), **variables).finish(2)
    assert message in output
    assert "Traceback" not in output
    assert time.monotonic() - started < 30, "Ray's own retries take minutes"


def test_a_job_needs_a_store_and_a_server_that_outlive_it():
    from tracktune.api.submitted_job import accept_order
    from tracktune.core.content import release

    nothing = dict.fromkeys(("TRACKTUNE_STORE", "MLFLOW_TRACKING_URI"))
    Path("order.json").write_text(json.dumps({"release": release(), "options": nothing, "fallbacks": nothing}))
    with pytest.raises(tracktune.InputError, match="no store that outlives it"):
        accept_order()


def test_the_rayjob_entrypoint(cluster, streets):
    job = yaml.safe_load((REPOSITORY / "docker/rayjob.yaml").read_text())["spec"]
    spec = scenes.write_spec("elsewhere", name="kuberay").absolute()
    entrypoint = job["entrypoint"].replace("/spec/spec.yaml", str(spec)).replace("/data", str(streets))
    command = ("ray", "job", "submit", "--address", JOBS_API, "--", *shlex.split(entrypoint))
    with Started(*command, variables=cluster.variables("head")) as submitter:
        assert "81 points" in submitter.finish()


@pytest.mark.parametrize(("host", "status"), [("mlflow:5000", 200), ("localhost:5000", 200), ("other.example", 403)])
def test_mlflow_answers_to_its_service_name(cluster, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", 5000)
    connection.request("GET", "/api/2.0/mlflow/experiments/get?experiment_id=0", headers={"Host": host})
    assert connection.getresponse().status == status
