"""The built image, with the commands of docker/compose.yaml and docker/rayjob.yaml. `make test-image` runs this."""

import os
import shutil

import pytest

from tests.image.buildah import FOLDER_VARIABLE, Buildah
from tests.image.containers import Containers
from tests.offline import is_offline
from tests.support import compose, scenes
from tests.support.needs import require

USER = 1000
MLFLOW = "http://mlflow:5000"
JOBS_API = "http://head:8265"


@pytest.fixture(scope="module")
def data(streets, tmp_path_factory):
    """The generated sequences and a spec for them, readable by the image's user."""
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(streets, folder / "streets")
    scenes.write_spec(folder / "streets", path=folder / "spec.yaml", name="boxed")
    folder.chmod(0o755)
    (folder / "streets").chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def cluster(data):
    require(FOLDER_VARIABLE in os.environ and is_offline(), "the image and the namespace that `make test-image` makes")
    require(compose.POSTGRES, "PostgreSQL: apt-get install postgresql")
    services = Containers(Buildah(os.environ[FOLDER_VARIABLE]), data)
    try:
        services.up()
        yield services
    finally:
        services.down()


def test_a_submitted_search_is_reported_through_mlflow_as_a_local_one_is(cluster, data, cli):
    submit = ("tracktune", "submit", data / "spec.yaml", "--address", JOBS_API, "--wait")
    with cluster.run(*submit, RAY_AUTH_TOKEN=cluster.token) as submitter:
        assert "81 points" in submitter.finish()

    cli("search", data / "spec.yaml", "--workers", 0)
    report = ("report", "boxed", "--format", "csv")
    with cluster.run("tracktune", *report, MLFLOW_TRACKING_URI=MLFLOW) as reporter:
        assert reporter.finish() == cli(*report).out

    for volume in ("store", "artifacts"):
        assert {path.stat().st_uid for path in (cluster.folder / volume).rglob("*")} == {USER}


@pytest.mark.parametrize(("host", "status"), [("mlflow", "200 OK"), ("postgres", "403 Forbidden")])
def test_mlflow_answers_only_to_its_own_name(cluster, host, status):
    """Both names lead to the same address here. KubeRay's probes use this wget too."""
    address = f"http://{host}:5000/api/2.0/mlflow/experiments/get?experiment_id=0"
    with cluster.run("sh", "-c", f"wget --server-response --output-document=/dev/null '{address}'; true") as wget:
        assert f"HTTP/1.1 {status}" in wget.finish()


def test_the_image_has_what_kuberays_autoscaler_imports(cluster):
    program = "from ray.autoscaler._private.kuberay.run_autoscaler import run_kuberay_autoscaler"
    with cluster.run("python", "-c", program) as python:
        python.finish()
