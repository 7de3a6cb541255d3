"""A number of thousands of digits gets one short message, wherever it stands."""

import re
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tracktune import Data, InputError

HUGE = "9" * 200_000
CONFIG = {"tracker": "iou"}
SCENE = scenes.crowd(0, length=12, classes=(1,))


def message_for(data):
    with pytest.raises(InputError) as refusal:
        tracktune.track(CONFIG, data, "results")
    message = str(refusal.value)
    assert len(message) < 500
    return message


@pytest.mark.parametrize("cell", [HUGE, f'"{HUGE}"', f"{HUGE}x"], ids=["plain", "quoted", "with a typo"])
def test_in_a_data_file(cell):
    data = scenes.write_mot("data", "street", SCENE)
    Path("data/street/det/det.txt").write_text(f"1,-1,{cell},5,10,20,0.9\n")
    assert "det.txt, line 1: " in message_for(data)


@pytest.mark.parametrize("key", ["seqLength", "imWidth", "frameRate"])
def test_in_seqinfo(key):
    data = scenes.write_mot("data", "street", SCENE)
    info = Path("data/street/seqinfo.ini")
    info.write_text(re.sub(f"{key}=.*", f"{key}={HUGE}", info.read_text()))
    assert f"seqinfo.ini: {key} is '999" in message_for(data)


def test_as_a_class():
    data = scenes.write_mot("data", "street", SCENE)
    assert "is not a class" in message_for(Data(data, classes=(HUGE,)))


def test_a_range_too_wide_for_a_float(refused):
    data = scenes.write_mot("data", "street", SCENE)
    spec = scenes.write_spec(data, {"sigma_l": {"low": -1.7e308, "high": 1.7e308}}, sampler="tpe")
    assert "sigma_l: the distance from low to high is beyond the range of a float" in refused("search", spec)


@pytest.mark.parametrize(
    "command",
    [
        "search spec.yaml --workers",
        "submit spec.yaml --workers",
        "reid train data -o model.onnx --seed",
        "reid train data -o model.onnx --epochs",
    ],
)
def test_as_an_option(command, cli):
    *_, option = command.split()
    assert f"Invalid value for '{option}'" in cli(*command.split(), 2**64, status=2).err
