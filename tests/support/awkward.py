"""One finished search in which every name is awkward. Tests must not change it or its store."""

import shutil
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tracktune.results.store import Store

SEARCH_NAME = 'it\'s `a` "b" OR 1=1'
LABEL = "=cmd()|[red]\\input{x}&_"
OBJECTIVE_NAME = "<script>alert(1)</script>"
SEQUENCE_NAME = "<img src=x onerror=alert(1)>\x1b[2J"


@pytest.fixture(scope="session")
def awkward_search(streets, tmp_path_factory):
    """A small grid of iou with one published reference, by MOTA and then by IDF1."""
    folder = tmp_path_factory.mktemp("awkward")
    data = Path(shutil.copytree(streets, folder / "data"))
    (data / "street0").rename(data / SEQUENCE_NAME)
    reference = {
        "tracker": "iou",
        "params": {"sigma_h": 0.8, "sigma_iou": 0.6, "t_min": 6},
        "published": {"name": "paper", "source": "Table 9", "metrics": {"MOTA": 12.34}},
    }
    spec = scenes.write_spec(
        data,
        path=folder / "spec.yaml",
        name=SEARCH_NAME,
        trackers=[{"tracker": "iou", "label": LABEL, "space": scenes.SMALL_GRID, "references": [reference]}],
        objectives=["MOTA", {"metric": "IDF1", "name": OBJECTIVE_NAME}],
    )
    return tracktune.run_search(spec, store=folder / "store")


@pytest.fixture
def awkward_store(awkward_search, monkeypatch):
    """Makes that search's store the default one."""
    monkeypatch.setenv("TRACKTUNE_STORE", str(awkward_search.folder.parents[1]))
    return Store()
