"""`python -m tests.stores.write ARCHIVE` writes a small store from generated data, with what it answers.

Run it once for each new store format, with the release that introduces the format. Never replace an archive.
"""

import contextlib
import json
import shutil
import sys
import tarfile
from importlib import resources
from pathlib import Path

import yaml

import tracktune
from tests.support import scenes

ORIGIN = Path("/tmp/tracktune-stored")
"""Where the store is written. Its records name the data and the plug-in by this path."""
NEW_OBJECTIVE = "{metric: Recall, over: mean}"
MODEL = "street-model"

PLUGIN = """\
import cells
import tracktune


class GridParams(tracktune.Params):
    cell: int = tracktune.param(40, ge=1, search=[20, 40, 80])
    t_min: int = tracktune.param(1, ge=1, stage=tracktune.Stage.KEEP, search=[1, 5])


class Grid(tracktune.Plugin):
    Params = GridParams

    def update(self, frame):
        return cells.first_in_each(frame.boxes, self.params.cell)
"""
PLUGIN_HELPER = """\
import numpy as np


def first_in_each(boxes, size):
    cells = np.floor(boxes[:, :2] / size + 10).astype(int) @ (1, 1000)
    ids = np.full(len(cells), -1)
    distinct, first = np.unique(cells, return_index=True)
    ids[first] = distinct
    return ids
"""
REFERENCE = {"tracker": "iou", "params": {"sigma_iou": 0.3}, "published": {"name": "example", "metrics": {"MOTA": 50}}}
SPECS = {
    "grid": {
        "trackers": [{"tracker": "iou", "space": scenes.SMALL_GRID, "references": [REFERENCE]}],
        "objectives": ["MOTA", {"metric": "IDF1", "over": "mean", "name": "identity"}],
        "validation": ["street3"],
    },
    "sampled": {
        "trackers": [{"tracker": "motion", "space": {"spread": {"low": 0.05, "high": 1}, "t_min": [3, 8]}}],
        "objectives": ["HOTA"],
        "sampler": {"name": "tpe", "trials": 6, "seed": 1},
        "folds": 2,
    },
    "plug-in": {"trackers": ["grid.py:Grid"]},
}


def run_searches():
    scenes.write_streets("data", length=40, objects=10, classes=(1, 1, 1, 1, 7))
    Path("grid.py").write_text(PLUGIN)
    Path("cells.py").write_text(PLUGIN_HELPER)
    for name, keys in SPECS.items():
        spec = scenes.write_yaml(f"{name}.yaml", {"dataset": "data", "log_top": 2, **keys})
        tracktune.run_search(spec, store="store", workers=0)
    tracktune.export("grid", "registered.yaml", register=MODEL, store="store")


def answers(name):
    exported = tracktune.export(name, f"{name}-best.yaml", store="store")
    return {
        "report": tracktune.report(name, "csv", store="store"),
        "new objective": tracktune.report(name, "csv", objective=NEW_OBJECTIVE, store="store"),
        "config": yaml.safe_load(exported.path.read_text()),
    }


def logged_runs(store):
    """Every MLflow run of a store, by its id."""
    import mlflow

    client = mlflow.MlflowClient(f"sqlite:///{Path(store).absolute()}/mlflow.db")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return {
        run.info.run_id: {
            "name": run.info.run_name,
            "status": run.info.status,
            "params": run.data.params,
            "metrics": run.data.metrics,
            "artifacts": sorted(artifact.path for artifact in client.list_artifacts(run.info.run_id)),
        }
        for run in client.search_runs(experiments)
    }


def cut_out_plotly():
    """Each report embeds that library, which is megabytes of code that is not ours to commit."""
    library = resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")
    for page in Path("store").rglob("report.html"):
        page.write_text(page.read_text("utf-8").replace(library, "/* plotly.js */"), "utf-8")


def without_owner(member):
    if "__pycache__" in member.name:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(archive):
    ORIGIN.mkdir()
    with contextlib.chdir(ORIGIN):
        run_searches()
        expected = {"searches": {name: answers(name) for name in SPECS}, "runs": logged_runs("store")}
        Path("expected.json").write_text(json.dumps(expected, indent=1))
        cut_out_plotly()
        with tarfile.open(archive, "x:xz") as file:
            for name in ("store", "data", "grid.py", "cells.py", "expected.json"):
                file.add(name, filter=without_owner)
    shutil.rmtree(ORIGIN)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
