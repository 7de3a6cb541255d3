"""What `reid train` does without PyTorch. tests/installs/test_reid.py trains."""

import numpy as np
import pytest

from tracktune import InputError
from tracktune.core.rows import Rows
from tracktune.tools.reid.people import People, hidden_boxes, retrieval_scores
from tracktune.tools.reid.recipes import choose_recipe

UNSET = {"network": None, "weights": None, "epochs": None, "batch": None, "height": None}


@pytest.mark.parametrize(
    ("given", "name", "weights", "height"),
    [
        ({}, "small", "timm/resnet18.a1_in1k", 128),
        ({"height": 100}, "small", "timm/resnet18.a1_in1k", 128),
        ({"network": "paper"}, "paper", "timm/resnet50.a1_in1k", 256),
        ({"weights": "ibn.pth", "height": 100}, "paper", "ibn.pth", 100),
        ({"weights": "r18.pth", "network": "small"}, "small", "r18.pth", 128),
    ],
)
def test_the_network_decides_what_is_not_given(given, name, weights, height):
    recipe = choose_recipe(**UNSET | given)
    assert (recipe.name, recipe.weights, recipe.height) == (name, weights, height)


def test_an_unknown_network_is_refused():
    with pytest.raises(InputError, match=r"There is no network smal\. Did you mean small"):
        choose_recipe(**UNSET | {"network": "smal"})


def test_a_box_is_hidden_if_a_nearer_one_covers_most_of_it():
    near = (0, 0, 40, 100)
    boxes = np.array([near, (28, 0, 20, 50), (32, 0, 20, 50), (28, 0, 20, 50)], float)  # covered by 60% and by 40%
    assert hidden_boxes(Rows.of(np.array([0, 0, 0, 1]), boxes)).tolist() == [False, True, False, False]


def test_shuffling_keeps_runs_of_one_object_together():
    identity = np.repeat(np.arange(5), 8)
    order = People([], identity, np.zeros(40)).shuffled(4, np.random.default_rng(0))
    assert sorted(order) == list(range(40))
    runs = identity[order].reshape(-1, 4)
    assert (runs == runs[:, :1]).all()
    assert runs[:, 0].tolist() != sorted(runs[:, 0])


def test_retrieval_scores_of_a_worked_example():
    """The third crop of object 0 lies nearest to object 1, whose two crops are too close in time to be queries."""
    angles = np.radians([0, 10, 80, 90, 95])
    people = People([], np.array([0, 0, 0, 1, 1]), np.array([0, 5, 10, 0, 0.1]))
    scores = retrieval_scores(people, np.column_stack([np.cos(angles), np.sin(angles)]))
    assert scores == pytest.approx((3, 100 * 2 / 3, 100 * (1 + 1 + (1 / 3 + 2 / 4) / 2) / 3))
