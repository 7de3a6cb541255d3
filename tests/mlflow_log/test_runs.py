"""What MLflow holds about a finished search."""

from collections import Counter

from tests.support.awkward import LABEL, SEARCH_NAME
from tracktune.mlflow_log.client import MlflowLog


def test_mlflow_has_a_tree_of_runs_that_sort(awkward_search, awkward_store):
    client = MlflowLog(awkward_store).client
    experiment = client.get_experiment_by_name(SEARCH_NAME).experiment_id
    runs = client.search_runs([experiment], order_by=["metrics.MOTA DESC"])
    assert Counter(run.data.tags["tracktune.kind"] for run in runs) == {"search": 1, "study": 1, "point": 5}

    (study,) = (run for run in runs if run.info.run_name == f"{LABEL} on default")
    assert study.data.metrics["MOTA"] == runs[0].data.metrics["MOTA"] == awkward_search.best[0].value
    assert study.data.metrics["param/t_min"] == int(study.data.params["t_min"])

    artifacts = client.list_artifacts(awkward_search.record.mlflow_run) + client.list_artifacts(study.info.run_id)
    files = {artifact.path for artifact in artifacts}
    assert {"spec.yaml", "table.parquet", "counts-0.parquet", "report.html", "config.yaml"} <= files
