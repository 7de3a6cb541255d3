"""Links into MLflow's web interface, and the saved view that they open."""

import json

from tracktune.mlflow_log.client import SEARCH, MlflowLog, without_password
from tracktune.reports.table import shown_metrics
from tracktune.results.search_result import REPORT, SearchResult

VIEW = "tracktune"
RUNS_MODE = "workflowType=machine_learning"
"""Without it, a new browser lands on MLflow's GenAI view, which shows no runs."""


def page(server: str, path: str = "") -> str:
    return f"{without_password(server).rstrip('/')}/#/experiments{path}?{RUNS_MODE}"


def runs_link(server: str, experiment: str) -> str:
    return f"{page(server, f'/{experiment}/runs')}&viewStateShareKey={VIEW}"


def report_link(server: str, experiment: str, run: str) -> str:
    return page(server, f"/{experiment}/runs/{run}/artifacts/{REPORT}")


def save_view(book: MlflowLog, experiment: str, result: SearchResult | None = None) -> None:
    """MLflow shows no metric or parameter unasked. The view has the latest search's runs, best first, with theirs."""
    view: dict[str, object] = {}
    if result:
        objective = result.record.objectives[0]
        metrics = dict.fromkeys([objective.metric, *shown_metrics(result.rules)[:2]])
        settings = dict.fromkeys(name for study in result.record.studies for name in study.searched)
        view = {
            "searchFilter": f"tags.`{SEARCH}` = '{result.record.id}'",
            "orderByKey": f"metrics.`{objective.metric}`",
            "orderByAsc": objective.sign < 0,
            "selectedColumns": [*(f"metrics.`{name}`" for name in metrics), *(f"params.`{name}`" for name in settings)],
        }
    book.client.set_experiment_tag(experiment, f"mlflow.sharedViewState.{VIEW}", json.dumps(view))
