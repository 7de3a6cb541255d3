"""What a spec may say, and what is refused before any work starts."""

from pathlib import Path

import pytest

from tests.support import scenes
from tracktune.search.plan import make_plan
from tracktune.spec.schema import load_spec

HUGE = {"sigma_l": {"low": 0, "high": 1, "step": 0.001}, "sigma_iou": {"low": 0.001, "high": 1, "step": 0.001}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"space": {"sigma_io": [0.3]}},
            "trackers[0].space.sigma_io is not a parameter of iou. Did you mean sigma_iou?",
        ),
        ({"objectivs": ["MOTA"]}, "objectivs is not a known key. Did you mean objectives?"),
        ({"dataset": {"pth": "x"}}, "dataset.pth is not a known key. Did you mean path?"),
        ({"space": {"sigma_iou": [0.3, 1.5]}}, "sigma_iou is 1.5: it must be less than or equal to 1"),
        ({"space": {"sigma_iou": 0}}, "sigma_iou is 0: it must be greater than 0"),
        ({"space": {"t_min": [1.5]}}, "t_min is 1.5"),
        ({"space": {"association": "best"}}, "'greedy' or 'hungarian'"),
        ({"space": {"t_min": []}}, "t_min is an empty range"),
        ({"space": {"sigma_l": {"low": 0.9, "high": 0.1, "step": 0.1}}}, "sigma_l is an empty range"),
        ({"space": {"sigma_l": {"low": 0.1, "high": 0.9, "stp": 0.1}}}, "Did you mean step?"),
        ({"space": {"sigma_l": {"low": 0.1, "high": 0.9}}}, "is continuous"),
        ({"space": HUGE}, "a grid of 1,001,000 points in 1,001,000 trials"),
        ({"dataset": {"path": "nowhere"}}, "nowhere: no such folder"),
        ({"tracker": "viu"}, "Did you mean viou?"),
        ({"tracker": "viou"}, "has no frames for viou"),
        ({"objectives": ["HOTTA"]}, "Did you mean HOTA?"),
        ({"objectives": ["PR-MOTA"]}, "The mot17 rules have no PR-MOTA"),
        ({"objectives": [{"metric": "MOTA", "exclude": ["street9"]}]}, "has no sequence street9"),
        ({"validation": [f"street{number}" for number in range(4)]}, "No sequence is left"),
        ({"trackers": ["iou", "iou"]}, "Give each its own label"),
        ({"sampler": {"name": "grid", "trials": 5}}, "takes no budget"),
    ],
)
def test_a_mistake_is_refused_before_any_work(streets, refused, keys, message):
    assert message in refused("search", scenes.write_spec(streets, **keys))
    assert not Path("tracktune-store").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nname: b", "line 2: not valid YAML: name is given twice"),
        ("trackers:\n\t- iou", "Indent with spaces"),
        ("", "expected keys and values"),
    ],
)
def test_broken_yaml(refused, text, message):
    Path("spec.yaml").write_text(text)
    assert message in refused("search", "spec.yaml")


def test_the_pr_metrics_sweep_sigma_l_themselves(refused):
    data = scenes.write_detrac("data", "MVI_1", scenes.crowd(0))
    assert "the detrac protocol sweeps it" in refused("search", scenes.write_spec(data, {"sigma_l": [0.1, 0.2]}))


@pytest.mark.parametrize(
    ("name", "written", "values"),
    [
        ("sigma_iou", {"low": 0.1, "high": 0.4, "step": 0.1}, (0.1, 0.2, 0.3, 0.4)),
        ("sigma_iou", {"low": 0.01, "high": 1, "count": 3, "log": True}, (0.01, 0.1, 1.0)),
        ("t_min", {"low": 2, "high": 4}, (2, 3, 4)),
        ("t_min", [3, 1, 3], (3, 1)),
        ("nms_t", [False, 0.5], (None, 0.5)),
    ],
)
def test_ranges_are_exact(streets, name, written, values):
    path = scenes.write_spec(streets, {name: written})
    assert make_plan(load_spec(path), path).studies[0].space.ranges == {name: values}


def test_names_that_look_like_numbers_stay_names():
    Path("spec.yaml").write_text("name: 2024\ndataset: {path: data, sequences: [0013, 0002]}\ntrackers: iou\n")
    spec = load_spec(Path("spec.yaml"))
    assert (spec.name, spec.dataset.sequences) == ("2024", ("0013", "0002"))
