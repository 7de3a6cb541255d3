"""The manual: `sh` and `python` blocks run, `console` blocks parse, and tables agree with the code."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

import tracktune
from tests.support.scenes import REPOSITORY
from tracktune.cli import app
from tracktune.metrics.formulas import METRICS
from tracktune.spec.schema import DatasetSpec, Spec, TrackerSpec
from tracktune.trackers.registry import BUILT_IN, find_tracker

PAGES = [REPOSITORY / "README.md", REPOSITORY / "datasets/README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))


def commands(block):
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines() if line.startswith("tracktune ")]


def parse(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("tracktune", words)


@pytest.fixture(scope="module")
def my_data(tmp_path_factory):
    data = tracktune.write_demo(tmp_path_factory.mktemp("docs")).with_name("data")
    shutil.rmtree(data / "det/blinking")
    for path in list(data.glob("det/jumpy/*")):
        path.rename(data / "det" / path.name)
    return data


@every_page
def test_the_examples_work(page, my_data, cli):
    Path("my-data").symlink_to(my_data)
    Path("trackers").symlink_to(REPOSITORY / "trackers")
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        if file := re.match(r"# (\S+\.(?:yaml|py))\n", block):
            Path(file[1]).write_text(block)
        elif kind == "python":
            exec(block, {})
        for words in commands(block):
            parse(words) if kind == "console" else cli(*words)


@every_page
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or re.search(
            rf"^#+ {anchor.replace('-', '.')}$", path.read_text(), re.MULTILINE | re.IGNORECASE
        )


def parameter_rows(tracker):
    kind = find_tracker(tracker).load().Params
    for name, field in kind.model_fields.items():
        default, search = (
            "off" if field.default is None else json.dumps(field.default),
            kind.declarations()[name].search,
        )
        cells = (f"`{name}`", default, json.dumps(search) if search else "", field.description)
        yield f"| {' | '.join(cells)} |".replace('"', "")


@pytest.mark.parametrize("tracker", BUILT_IN)
def test_every_parameter_is_listed_as_it_is_declared(tracker):
    listed = (REPOSITORY / "docs/trackers.md").read_text().splitlines()
    assert [row for row in parameter_rows(tracker) if row not in listed] == []


def test_every_key_and_metric_is_listed():
    spec, datasets = ((REPOSITORY / f"docs/{name}.md").read_text() for name in ("spec", "datasets"))
    assert [key for model in (Spec, DatasetSpec, TrackerSpec) for key in model.model_fields if key not in spec] == []
    assert [name for name in METRICS if name not in datasets] == []
