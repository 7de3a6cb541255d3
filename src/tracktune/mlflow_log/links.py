"""Links into MLflow's web interface, and the saved view that they open."""

import json

from tracktune.mlflow_log.client import MlflowLog
from tracktune.mlflow_log.errors import without_password
from tracktune.mlflow_log.tags import SEARCH_TAG
from tracktune.reports.table import shown_metrics
from tracktune.results.search_result import REPORT, SearchResult

VIEW = "tracktune"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
RUNS_MODE = "workflowType=machine_learning"
"""Without it, a new browser lands on MLflow's GenAI view, which shows no runs."""


def page_link(server: str, path: str = "") -> str:
    """A page below the list of experiments."""
    return f"{without_password(server).rstrip('/')}/#/experiments{path}?{RUNS_MODE}"


def runs_link(server: str, experiment: str) -> str:
    """An experiment's runs, in our saved view."""
    return f"{page_link(server, f'/{experiment}/runs')}&viewStateShareKey={VIEW}"


def report_link(server: str, experiment: str, run: str) -> str:
    """The report of a search's run."""
    return page_link(server, f"/{experiment}/runs/{run}/artifacts/{REPORT}")


def save_view(mlflow_log: MlflowLog, experiment: str, result: SearchResult) -> None:
    """MLflow shows no metric or parameter unasked. The view has this search's runs, best first, with theirs."""
    objective = result.record.objectives[0]
    metrics = dict.fromkeys([objective.metric, *shown_metrics(result.rules)[:2]])
    settings = dict.fromkeys(name for study in result.record.studies for name in study.searched)
    view = {
        "searchFilter": f"tags.`{SEARCH_TAG}` = '{result.record.id}'",
        "orderByKey": f"metrics.`{objective.metric}`",
        "orderByAsc": objective.sign < 0,
        "selectedColumns": [f"metrics.`{name}`" for name in metrics] + [f"params.`{name}`" for name in settings],
    }
    mlflow_log.client.set_experiment_tag(experiment, VIEW_TAG, json.dumps(view))


def open_view(mlflow_log: MlflowLog, experiment: str) -> None:
    """Make the view show a search that has just begun too. It keeps the columns and the order of the last one."""
    tags = mlflow_log.client.get_experiment(experiment).tags
    view = json.loads(tags.get(VIEW_TAG, "{}"))
    view.pop("searchFilter", None)
    mlflow_log.client.set_experiment_tag(experiment, VIEW_TAG, json.dumps(view))
