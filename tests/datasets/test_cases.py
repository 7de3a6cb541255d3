"""The situations in cases/, beside the real data: each has a command, and its metrics or its refusal."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.conftest import DATA
from tests.support.needs import require

FOLDERS = sorted(DATA.with_name("cases").glob("*/case.json")) if DATA else []
OPTION = re.compile(r"--[a-z][a-z-]+(?: half-val)?")
FILE = re.compile(r"[\w/]+\.(?:txt|csv|json|xml|zip)")


@pytest.mark.parametrize("name", [path.parent.name for path in FOLDERS] or ["missing"])
def test_a_case_gives_its_right_result(name, real_data, cli, refused):
    require(FOLDERS, "cases/ beside the benchmarks' data")
    shutil.copytree(real_data.with_name("cases") / name, Path(), dirs_exist_ok=True, copy_function=shutil.copyfile)
    Path().chmod(0o700)  # copied from a folder that may be read-only
    case = json.loads(Path("case.json").read_text())
    right = case["right"]
    if "refuse" in right:
        message = refused(*case["command"])
        for words in OPTION.findall(right["refuse"]) + FILE.findall(right["refuse"]):
            assert words in message
    else:
        metrics = cli(*case["command"], "--json").json["metrics"]
        assert {metric: metrics[metric] for metric in right} == pytest.approx(right, abs=0.005)
