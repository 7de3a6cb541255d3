"""A Ray head, a second node, MLflow and PostgreSQL, started with the commands of docker/compose.yaml."""

import contextlib
import ctypes
import http.client
import json
import os
import shlex
import shutil
import signal
import sqlite3
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
import yaml

import tracktune
from tests.offline import is_offline
from tests.support import compose, own_code, scenes
from tests.support.checks import assert_same_table
from tests.support.compose import HEAD, JOBS_API, MLFLOW, RAY_JOB
from tests.support.gates import CELLS, STEERED, Breakpoint, Diary
from tests.support.needs import require
from tests.support.processes import BACKSTOP_SECONDS, PROGRAM, Started, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("cluster")]
WORKERS = 2
REMOUNT = 32
"""MS_REMOUNT of mount(2)."""
MLFLOW_RUNS = 5
"""The search, its study, the defaults and two leading points."""


@pytest.fixture(scope="module")
def cluster():
    require(is_offline(), "the network namespace that `make test-slow` makes with unshare")
    require(compose.POSTGRES, "PostgreSQL: apt-get install postgresql")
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

    def start(*words, program=(PROGRAM,), **variables):
        known = {"RAY_AUTH_TOKEN": cluster.token, "MLFLOW_TRACKING_URI": MLFLOW, "HOME": str(cluster.folder)}
        cache = {"XDG_CACHE_HOME": cluster.variables("head")["XDG_CACHE_HOME"]}
        started.append(Started(*program, *words, variables=known | cache | variables))
        return started[-1]

    yield start
    for command in started:
        command.kill()


class GatedSearch:
    """A search of 24 trials that gets halfway, and no further while its diary's gate is closed."""

    def __init__(self, data, diary, name):
        self.name = name
        self.diary = diary
        self.store = Path("store").absolute()
        space = diary.space(cells=list(range(16, 40))) | {"t_min": [1, 3, 9]}
        self.spec = scenes.write_spec(data, space, CELLS, name=name)
        self.from_here = ("search", self.spec, "--store", self.store, "--ray-address", HEAD)
        self.as_job = ("submit", self.spec, "--store", self.store)

    def holds_every_worker(self):
        return len(self.diary.gated_runs()) == WORKERS

    def files(self, pattern):
        return list(self.store.glob(f"searches/*/{pattern}"))

    def stored_runs(self):
        with contextlib.closing(sqlite3.connect(self.store / "counts.db", timeout=BACKSTOP_SECONDS)) as connection:
            (count,) = connection.execute("SELECT count(*) FROM pieces").fetchone()
        return count


@dataclass
class Undisturbed:
    """What a local run of a GatedSearch gave."""

    table: Path
    runs: int
    diary: Path
    """Its path is a column of the table, so every search must use the same one."""


@pytest.fixture(scope="module")
def undisturbed(streets, tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("undisturbed")):
        diary = Diary()
        result = tracktune.run_search(GatedSearch(streets, diary, "local").spec, workers=0)
    return Undisturbed(table=result.table, runs=len(diary.runs()), diary=diary.path)


@pytest.fixture
def search(cluster, streets, undisturbed, request):
    """Its gate is closed. Afterwards the table and the logged runs must be those of an undisturbed search."""
    search = GatedSearch(streets, Diary(undisturbed.diary), request.node.name)
    search.diary.close_gate()
    yield search
    search.diary.open_gate()
    (table,) = search.files("table.parquet")
    assert_same_table(table, undisturbed.table)
    assert Counter(run.info.status for run in logged_runs(search.name)) == {"FINISHED": MLFLOW_RUNS}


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
    objectives = ["MOTA", {"metric": "IDF1", "name": "ids"}]
    spec = scenes.write_spec(data, name="submitted", trackers=[entry], objectives=objectives)
    report = ("report", "submitted", "--format", "csv")
    report_by_recall = (*report, "--objective", "Recall")
    cli("search", spec, "--store", "local")
    local_report = cli(*report, "--store", "local").out
    cli("export", "submitted", "-o", "local.yaml", "--store", "local")

    output = laptop("submit", spec, "--wait", MLFLOW_TRACKING_URI="").finish()
    assert f"MLflow: {MLFLOW}/#/experiments/" in output
    assert "81 points" in output

    shutil.rmtree(data)
    assert laptop(*report).finish() == local_report
    assert cli(*report_by_recall, "--store", "local").out in laptop(*report_by_recall).finish()
    laptop("export", "submitted", "-o", "remote.yaml", "--register", "submitted").finish()
    local = yaml.safe_load(Path("local.yaml").read_text())
    remote = yaml.safe_load(Path("remote.yaml").read_text())
    assert remote["params"] == local["params"]
    assert remote["provenance"]["metrics"] == local["provenance"]["metrics"]
    assert remote["provenance"]["motmetrics"]["status"] == "not run"

    jobs = [line.split()[:3] for line in laptop("jobs", "list").finish().splitlines()]
    assert [job_of(output), "submitted", "SUCCEEDED"] in jobs
    assert "81 points" in laptop("jobs", "logs", job_of(output)).finish()


def test_a_plug_in_travels_with_a_lazy_helper_and_comes_back_only_if_trusted(laptop, streets):
    own_code.write("own/utils/helper.py", own_code.KEEPS_ALL)
    plugin = own_code.write_plugin(inside="from utils import helper")
    laptop("submit", scenes.write_spec(streets, None, plugin, name="lazy"), "--wait").finish()
    shutil.rmtree("own")
    assert own_code.runs()
    export = ("export", "lazy", "-o", "best.yaml")
    assert "--trust-code" in laptop(*export).finish()
    assert not own_code.runs()
    assert "check: agrees" in laptop(*export, "--trust-code").finish()


def test_a_killed_worker(laptop, search):
    driver = laptop(*search.from_here)
    driver.wait_for(search.holds_every_worker)
    os.kill(search.diary.gated_runs()[0].pid, signal.SIGKILL)
    search.diary.open_gate()
    driver.finish()


def test_a_killed_node_then_a_new_node(cluster, laptop, search):
    driver = laptop(*search.from_here)
    driver.wait_for(search.holds_every_worker)
    cluster.kill("worker")
    old_workers = {run.pid for run in search.diary.runs()}
    search.diary.open_gate()
    cluster.start("worker")
    driver.finish()
    assert {run.pid for run in search.diary.runs()} - old_workers


def test_a_trial_outlives_its_worker_and_then_the_node_that_retries_it(cluster, laptop, streets):
    """One trial holds the head's only CPU, so the other always runs on the second node."""
    diary = Diary()
    diary.close_gate()
    spec = scenes.write_spec(streets, diary.space(cells=[30, 40]), CELLS, name="outliving")
    driver = laptop("search", spec, "--sequence", "street0", "--store", "store", "--ray-address", HEAD)

    def run_on_second_node(runs_so_far):
        driver.wait_for(lambda: len(diary.runs()) == runs_so_far)
        pids = {process.pid for process in cluster.running["worker"].family()}
        return [run for run in diary.runs() if run.pid in pids][-1]

    os.kill(run_on_second_node(2).pid, signal.SIGTERM)
    os.kill(run_on_second_node(3).pid, signal.SIGKILL)
    run_on_second_node(4)
    cluster.kill("worker")
    diary.open_gate()
    cluster.start("worker")
    output = driver.finish()
    assert "outliving: 2 points" in output
    assert "its node was lost" in output


def test_a_killed_driver_repeats_nothing_that_it_had_stored(laptop, search, undisturbed):
    def kill_at(point):
        driver = laptop(*search.from_here, program=(*STEERED, *point.options))
        driver.wait_for(point.is_reached)
        driver.kill()

    # Before any work.
    kill_at(Breakpoint("import", "'ray'"))
    assert search.files("draft")

    # Halfway.
    driver = laptop(*search.from_here)
    driver.wait_for(search.holds_every_worker)
    driver.wait_for(search.stored_runs)
    driver.kill()
    wait_for(lambda: not any(psutil.pid_exists(run.pid) for run in search.diary.gated_runs()))
    search.diary.open_gate()
    lost_runs = len(search.diary.runs()) - search.stored_runs()

    # With half of the results written.
    kill_at(Breakpoint("os.rename", "draft/report.html"))
    assert search.files("draft/table.parquet")

    # With some of the runs logged, and one of them unfinished.
    kill_at(Breakpoint("http.client.send", '"status": "FINISHED"', occurrence=2))
    assert len(logged_runs(search.name)) == 3

    laptop(*search.from_here).finish()
    assert len(search.diary.runs()) == undisturbed.runs + lost_runs


def test_a_killed_head_then_the_same_search_submitted_again(cluster, laptop, search, undisturbed):
    laptop(*search.as_job).finish()
    wait_for(search.holds_every_worker)
    wait_for(search.stored_runs)
    cluster.kill("head")  # and the job's driver with it
    cluster.kill("worker")  # which would end by itself, once it had waited for its head
    lost_runs = len(search.diary.runs()) - search.stored_runs()
    search.diary.open_gate()
    for service in ("head", "worker"):
        cluster.start(service)
        cluster.await_health(service)

    laptop(*search.as_job, "--wait").finish()
    assert len(search.diary.runs()) == undisturbed.runs + lost_runs


def test_a_second_start_is_refused_and_ctrl_c_prints_the_best_so_far(laptop, search):
    driver = laptop(*search.from_here)
    driver.wait_for(search.holds_every_worker)
    assert "already running" in laptop(*search.from_here).finish(2)
    driver.wait_for(lambda: "best so far" in driver.output)
    driver.press_ctrl_c()
    assert "Best so far:\n  Cells on default: MOTA" in driver.finish(1)
    search.diary.open_gate()
    laptop(*search.from_here).finish()


def test_jobs_stop(laptop, search):
    job = job_of(laptop(*search.as_job, "--workers", 1).finish())
    wait_for(search.diary.gated_runs)
    assert laptop("jobs", "stop", job).finish() == f"{job}: STOPPED\n"
    assert not search.files("table.parquet")
    search.diary.open_gate()
    laptop(*search.as_job, "--wait").finish()


def test_a_full_disk(laptop, search):
    def mount(size, flags=REMOUNT):
        assert ctypes.CDLL(None).mount(b"tmpfs", bytes(search.store), b"tmpfs", flags, f"size={size}".encode()) == 0

    search.diary.open_gate()
    search.store.mkdir()
    mount("1m", flags=0)
    for size in ("44k", "1m"):  # full while counts arrive, and then while the report is written
        mount(size)
        assert "the disk is full" in laptop(*search.from_here).finish(1)
    mount("100m")
    laptop(*search.from_here).finish()


def test_mlflow_down_in_mid_search(cluster, laptop, search):
    driver = laptop(*search.from_here, "--workers", 1)
    driver.wait_for(lambda: logged_runs(search.name), pause=0.5)
    cluster.kill("mlflow")
    try:
        search.diary.open_gate()
        assert "The results are in the store" in driver.finish()
    finally:
        cluster.start("mlflow")
        cluster.await_health("mlflow")
    assert search.name in laptop("sync", "--store", search.store).finish()


@pytest.mark.parametrize(
    ("words", "variables", "message"),
    [
        (f"submit --address {MLFLOW}", {}, "does not answer as Ray's Jobs API"),
        ("submit", {"RAY_AUTH_TOKEN": ""}, "Set RAY_AUTH_TOKEN"),
        ("submit", {"RAY_AUTH_TOKEN": "wrong"}, "Set RAY_AUTH_TOKEN"),
        ("submit", {"PYTHONPATH": "other"}, "Install the same"),
        ("submit --data /nowhere", {}, "On the cluster: /nowhere: no such folder"),
        ("submit --label nope", {}, "no tracker labelled nope"),
        ("submit --tracking-uri sqlite:///here.db", {}, "would be lost"),
        (f"search --ray-address {HEAD}", {"RAY_AUTH_TOKEN": ""}, "Set RAY_AUTH_TOKEN"),
        (f"search --ray-address {HEAD}", {"RAY_AUTH_TOKEN": "wrong"}, "Set RAY_AUTH_TOKEN"),
        (f"search --ray-address {HEAD}", {"PYTHONPATH": "other"}, "Install the same"),
    ],
)
def test_a_mistake_gets_a_clear_message_without_rays_retries(laptop, streets, words, variables, message):
    """The retries usually take minutes. Here they are endless, so a command that ends has not entered them."""
    if "PYTHONPATH" in variables:
        other = Path(shutil.copytree(Path(tracktune.__file__).parent, "other/tracktune"), "__init__.py")
        other.write_text(other.read_text().replace(tracktune.__version__, "99.0"))
    endless = {"RAY_NUM_REDIS_GET_RETRIES": "1000000"}
    output = laptop(*words.split(), scenes.write_spec(streets), **endless, **variables).finish(2)
    assert message in output
    assert "Traceback" not in output


def test_a_job_needs_a_store_and_a_server_that_outlive_it():
    from tracktune.api.submitted_job import accept_order
    from tracktune.core.content import release

    nothing = dict.fromkeys(("TRACKTUNE_STORE", "MLFLOW_TRACKING_URI"))
    Path("order.json").write_text(json.dumps({"release": release(), "options": nothing, "fallbacks": nothing}))
    with pytest.raises(tracktune.InputError, match="no store that outlives it"):
        accept_order()


def test_the_rayjob_entrypoint(cluster, streets):
    spec = scenes.write_spec("elsewhere", name="kuberay").absolute()
    entrypoint = RAY_JOB["entrypoint"].replace("/spec/spec.yaml", str(spec)).replace("/data", str(streets))
    command = ("ray", "job", "submit", "--address", JOBS_API, "--", *shlex.split(entrypoint))
    with Started(*command, variables=cluster.variables("head")) as submitter:
        assert "81 points" in submitter.finish()
    assert {run.info.status for run in logged_runs("kuberay")} == {"FINISHED"}


@pytest.mark.parametrize(("host", "status"), [("mlflow:5000", 200), ("localhost:5000", 200), ("other.example", 403)])
def test_mlflow_answers_to_its_service_name(cluster, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", 5000)
    connection.request("GET", "/api/2.0/mlflow/experiments/get?experiment_id=0", headers={"Host": host})
    assert connection.getresponse().status == status
