"""What a tracker tells the code around it: its parameters' roles, its default space and its model files."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import pytest

from tracktune import InputError, Params, Plugin, Stage, param
from tracktune.core.frames import ImageFolder
from tracktune.core.rows import Rows
from tracktune.core.rules import Rules
from tracktune.core.sequence import Sequence
from tracktune.trackers.iou import Iou
from tracktune.trackers.motion import Motion
from tracktune.trackers.params import Role
from tracktune.trackers.plugins.adapter import PluginTracker
from tracktune.trackers.tpm import Tpm

BOXES = Rules("boxes")
MASKS = Rules("masks", masks=True)
SWEPT = Rules("swept", thresholds=(0.0, 0.5))


def plugin_with(params_class):
    class Mine(Plugin):
        Params = params_class

        def update(self, frame):
            return range(len(frame.boxes))

    return PluginTracker(Mine)


def street(**fields):
    """Two frames, whose lowest detection ends on pixel row 300."""
    detections = Rows.of(np.array([0, 1]), np.array([(0, 100, 20, 50), (0, 240, 20, 60)]))
    sequence = Sequence(name="street", title="street", detector="det", rules=BOXES, length=2, detections=detections)
    return replace(sequence, **fields)


def images(count):
    folder = Path(f"frames{count}")
    folder.mkdir()
    for number in range(1, count + 1):
        cv2.imwrite(f"{folder}/{number}.png", np.zeros((8, 8, 3), np.uint8))
    return ImageFolder(folder)


def test_roles_are_those_declared_and_inherited():
    assert Iou().roles == {
        "th_l": Role.SCORE_THRESHOLD,
        "th_h": Role.SCORE_THRESHOLD,
        "sigma_l": Role.SCORE_FLOOR,
        "sigma_h": Role.SCORE_THRESHOLD,
    }


def test_a_parameter_is_found_by_its_role():
    assert Tpm().parameter_with(Role.MODEL_FILE) == "embedder"
    assert Motion().parameter_with(Role.GAP_FILL) == "interpolate"
    assert Iou().parameter_with(Role.GAP_FILL) is None


def test_a_plug_in_has_the_roles_that_its_names_and_types_imply():
    class Implied(Params):
        sigma_l: float = 0.0
        sigma_h: float = 0.5
        interpolate: int | None = None
        weights: str | None = None
        mode: Literal["fast", "exact"] = "fast"
        reach: float = 1.0

    assert plugin_with(Implied).roles == {
        "sigma_l": Role.SCORE_FLOOR,
        "sigma_h": Role.SCORE_THRESHOLD,
        "interpolate": Role.GAP_FILL,
        "weights": Role.MODEL_FILE,
        "mode": Role.MODEL_FILE,
    }


def test_a_declared_role_comes_before_an_implied_one_and_a_type_before_a_name():
    class Mixed(Params):
        sigma_l: float = param(0.0, role=Role.SCORE_THRESHOLD)
        longest_gap: int = param(5, role=Role.GAP_FILL)
        interpolate: str = "linear"

    assert plugin_with(Mixed).roles == {
        "sigma_l": Role.SCORE_THRESHOLD,
        "longest_gap": Role.GAP_FILL,
        "interpolate": Role.MODEL_FILE,
    }


def test_a_keep_parameter_that_tracktune_cannot_apply_is_refused():
    class Unknown(Params):
        area: int = param(1, stage=Stage.KEEP)

    with pytest.raises(InputError, match="area cannot be a keep parameter"):
        plugin_with(Unknown)


@pytest.mark.parametrize("rules", [None, BOXES])
def test_the_default_space_has_the_parameters_that_declare_a_range(rules):
    class Some(Params):
        reach: float = param(1.0, search=[1.0, 2.0])
        patience: int = param(5)
        interpolate: int = 10

    assert plugin_with(Some).default_space(rules) == {"reach": [1.0, 2.0]}


def test_a_benchmark_that_sweeps_the_score_floor_takes_it_out_of_the_default_space():
    assert list(Iou().default_space(BOXES)) == ["sigma_l", "sigma_h", "sigma_iou", "t_min"]
    assert list(Iou().default_space(SWEPT)) == ["sigma_h", "sigma_iou", "t_min"]


@pytest.mark.parametrize(
    ("default", "search", "space"),
    [(7, None, {"interpolate": [0, 7]}), (7, [3, 7], {"interpolate": [3, 7]}), (0, None, {}), (None, None, {})],
)
def test_on_masks_gap_filling_that_is_on_by_default_is_also_tried_off(default, search, space):
    class Filling(Params):
        interpolate: int | None = param(default, search=search)

    assert plugin_with(Filling).default_space(MASKS) == space


def test_the_starting_space_is_the_default_one_under_the_sequences_rules():
    class Filling(Params):
        interpolate: int = 1000

    assert "interpolate" not in plugin_with(Filling).starting_space([street()])
    assert plugin_with(Filling).starting_space([street(rules=MASKS)])["interpolate"] == [0, 1000]


def test_tpm_starts_without_what_any_sequence_lacks():
    default = Tpm().default_space()
    filmed = street(frames=images(2))
    assert Tpm().starting_space([filmed]) == default
    assert Tpm().starting_space([filmed, street(frames=images(1))]) == default | {"embedder": "none"}
    assert Tpm().starting_space([filmed, street(size=(640, 480))]) == default | {"embedder": "none"}
    assert Tpm().starting_space([filmed, street()]) == default | {"embedder": "none", "y_h": 150}


@pytest.fixture
def models():
    folder = Path("models")
    (folder / "folder.onnx").mkdir(parents=True)
    (folder / "reid.onnx").touch()
    (folder / "histogram").touch()
    return folder


def test_a_model_file_is_looked_for_in_the_given_folder(models):
    path = (models / "reid.onnx").resolve()
    assert Tpm().model_file("embedder", "reid.onnx", models) == path
    assert Tpm().model_file("embedder", "models/reid.onnx") == path
    assert Tpm().model_file("embedder", str(path), Path("elsewhere")) == path
    assert Tpm().located("embedder", "reid.onnx", models) == str(path)


def test_a_model_file_may_be_in_the_home_folder(models, monkeypatch):
    monkeypatch.setenv("HOME", str(models.resolve()))
    assert Tpm().model_file("embedder", "~/reid.onnx") == (models / "reid.onnx").resolve()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("embedder", "histogram"),
        ("embedder", "gone.onnx"),
        ("embedder", "folder.onnx"),
        ("embedder", None),
        ("th_l", "reid.onnx"),
    ],
)
def test_any_other_value_names_no_model_file_and_is_left_as_it_is(models, name, value):
    assert Tpm().model_file(name, value, models) is None
    assert Tpm().located(name, value, models) == value
