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
from tracktune.spec.objective import Objective
from tracktune.spec.schema import DatasetSpec, Spec, TrackerSpec
from tracktune.trackers.registry import BUILT_IN, find_tracker

PAGES = [*sorted(REPOSITORY.glob("*.md")), REPOSITORY / "datasets/README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))


def commands(block):
    return [shlex.split(line, comments=True)[1:] for line in block.splitlines() if line.startswith("tracktune ")]


def parse(words):
    command = typer.main.get_command(app)
    while hasattr(command, "commands"):
        name, *words = words
        command = command.commands[name]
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
            if kind == "console":
                parse(words)
            else:
                cli(*words)


@every_page
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            heading = rf"^#+ {anchor.replace('-', '.')}$"
            assert re.search(heading, path.read_text(), re.MULTILINE | re.IGNORECASE)


def table(page, heading):
    """The rows of the first table under a heading, each as a mapping from the columns' titles."""
    _, rest = (REPOSITORY / "docs" / page).read_text().split(f"\n## {heading}\n")
    section = rest.split("\n## ")[0]
    lines = re.search(r"(^\|.*\n?)+", section, re.MULTILINE)[0].splitlines()
    titles, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(titles, row, strict=True)) for row in rows]


def code_words(text):
    return re.findall(r"`([^`\n]+)`", text)


def declared_parameters(tracker):
    """The rows that the docs must have, by parameter."""
    kind = find_tracker(tracker).load().Params
    rows = {}
    for name, field in kind.model_fields.items():
        default = "off" if field.default is None else json.dumps(field.default)
        search = kind.declarations()[name].search
        rows[f"`{name}`"] = {
            "Parameter": f"`{name}`",
            "Default": default.replace('"', ""),
            "Default range": json.dumps(search).replace('"', "") if search else "",
            "Meaning": field.description.replace('"', ""),
        }
    return rows


@pytest.mark.parametrize("tracker", BUILT_IN)
def test_the_tables_of_a_tracker_have_its_parameters_as_they_are_declared(tracker):
    """A tracker's own table adds to those that it builds on, and overrides them."""
    if tracker.startswith("ultralytics-"):
        page, builds_on = "deployed.md", ["Ultralytics"]
    elif tracker in ("sort", "bytetrack", "ocsort"):
        page, builds_on = "deployed.md", ["Roboflow"]
    elif tracker == "kalman":
        page, builds_on = "trackers.md", ["Linking in kalman and motion"]
    elif tracker == "motion":
        page = "trackers.md"
        builds_on = ["Selecting detections", "Linking in kalman and motion", "The quick method of motion"]
    else:
        page, builds_on = "trackers.md", ["Selecting detections", *(["iou"] if tracker == "viou" else [])]
    rows = [row for heading in (*builds_on, tracker) for row in table(page, heading)]
    assert {row["Parameter"]: row for row in rows} == declared_parameters(tracker)


def spec_keys(cell):
    """In a cell such as "`dataset.format`, `classes`", later keys are in the section of the first."""
    keys = code_words(cell)
    parent, dot, _ = keys[0].rpartition(".")
    return [key if "." in key else f"{parent}{dot}{key}" for key in keys]


def test_the_table_of_keys_has_those_of_a_spec():
    declared = [key for key in Spec.model_fields if key not in ("dataset", "trackers")]
    declared += [f"dataset.{key}" for key in DatasetSpec.model_fields]
    declared += [f"trackers[].{key}" for key in TrackerSpec.model_fields]
    listed = [key for row in table("spec.md", "Keys") for key in spec_keys(row["Key"])]
    assert sorted(listed) == sorted(declared)


def test_the_table_of_keys_has_the_numbers_that_are_defaults():
    declared = {key: field.default for key, field in Spec.model_fields.items() if type(field.default) in (int, float)}
    rows = [row for row in table("spec.md", "Keys") if row["Default"].isdigit()]
    assert {spec_keys(row["Key"])[0]: int(row["Default"]) for row in rows} == declared


def test_the_table_of_objectives_has_the_keys_of_one():
    listed = [key for row in table("spec.md", "Objectives") for key in code_words(row["Key"])]
    assert sorted(listed) == sorted(Objective.model_fields)


def test_the_table_of_data_options_has_the_keys_of_a_dataset():
    rows = table("datasets.md", "Choosing data")
    listed = [key for row in rows for key in code_words(row["In a spec's `dataset`"])]
    assert sorted(["path", *listed]) == sorted(DatasetSpec.model_fields)


def test_the_table_of_metrics_has_those_that_exist():
    listed = [name for row in table("datasets.md", "Metrics") for name in row["Metrics"].split(", ")]
    assert sorted(listed) == sorted(METRICS)
