"""The samplers, on objectives whose best setting is known."""

import itertools
import math

import numpy as np
import pytest

from tests.support.landscapes import UNIT, bowl, climb, cube_space, space_of
from tracktune.search.sampler import proposer
from tracktune.spec.space import Interval

SAMPLERS = ["cmaes", "tpe", "random"]
MIXED = space_of(
    share=(0.3, UNIT),
    noise=(0.1, Interval(low=1e-4, high=10.0, log=True, integer=False)),
    patience=(30, Interval(low=1, high=1000, log=True, integer=True)),
    window=(5, (40, 5, 20, 10)),
    camera=(True, (True, False)),
    cost=("iou", ("giou", "iou", "diou", "centre")),
    gap=(None, (None, 10, 20)),
)


def mixed_objective(setting):
    misses = [setting["window"] != 20, setting["camera"], setting["cost"] != "centre", setting["gap"] != 20]
    distances = [setting["share"], math.log10(setting["noise"] / 0.003) / 5, math.log10(setting["patience"] / 200) / 3]
    return -0.1 * sum(misses) - sum(distance**2 for distance in distances)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(
    "ranges",
    [
        {},
        {"a": (False, True)},
        {"a": ("x", "y", "z")},
        {"a": tuple(range(40))},
        {"a": (None, *range(20))},
        {"a": (1, 2, 3, 4), "b": (None, "x", 3), "c": (True, False)},
    ],
    ids=str,
)
def test_a_small_space_is_tried_whole_and_nothing_twice(sampler, ranges):
    space = space_of(**{name: (values[0], values) for name, values in ranges.items()})
    tried = climb(space, lambda setting: len(str(setting)), name=sampler, trials=100)
    assert sorted(str(tuple(setting.values())) for setting in tried) == sorted(
        map(str, itertools.product(*ranges.values()))
    )


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_range_of_two_floats_ends_after_two_trials(sampler):
    ends = [0.3, math.nextafter(0.3, 1)]
    space = space_of(x=(0.3, Interval(low=ends[0], high=ends[1], log=False, integer=False)))
    assert sorted(setting["x"] for setting in climb(space, bowl, name=sampler, trials=9)) == ends


@pytest.mark.parametrize("sampler", ["cmaes", "tpe"])
def test_the_first_trial_is_the_defaults_or_the_nearest_to_them(sampler):
    (first,) = climb(MIXED, mixed_objective, name=sampler, trials=1)
    assert first == dict(MIXED.kind())
    space = space_of(above=(7.0, UNIT), between=(12, (40, 10, 20)), off=(None, UNIT), other=("a", ("b", "c", "d")))
    (first,) = climb(space, lambda _: 0, name=sampler, trials=1)
    assert first == {"above": 1.0, "between": 10, "off": 0.5, "other": "c"}


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_longer_budget_extends_a_shorter_one(sampler):
    longer = climb(MIXED, mixed_objective, name=sampler, trials=45)
    assert climb(MIXED, mixed_objective, name=sampler, trials=27) == longer[:27]
    assert climb(MIXED, mixed_objective, name=sampler, trials=27, seed=1) != longer[:27]


@pytest.mark.parametrize("sampler", ["cmaes", "tpe"])
def test_late_trials_on_lists_are_far_better_than_chance(sampler):
    space = cube_space(6, listed=5)
    by_chance = np.median([bowl(setting) for setting in climb(space, bowl, name="random", trials=100)])
    values = [bowl(setting) for setting in climb(space, bowl, name=sampler, trials=200)]
    assert max(values) == 0
    assert np.median(values[100:]) > by_chance / 3


def test_tpe_keeps_to_its_best_trials_when_its_study_is_cut_back(monkeypatch):
    monkeypatch.setattr(proposer, "TPE_MOST_TRIALS", 30)
    monkeypatch.setattr(proposer, "TPE_BEST_TRIALS", 5)
    monkeypatch.setattr(proposer, "TPE_LATEST_TRIALS", 15)
    tried = climb(cube_space(2), lambda setting: -bowl(setting), sign=-1, name="tpe", trials=100)
    assert np.median([bowl(setting) for setting in tried[50:]]) > -0.1  # by chance it is about -0.25


@pytest.mark.parametrize("sign", [1, -1])
def test_cmaes_finds_the_best_of_a_mixed_space_and_reaches_the_end_of_a_range(sign):
    tried = climb(MIXED, lambda setting: sign * mixed_objective(setting), sign, name="cmaes", trials=600)
    assert max(map(mixed_objective, tried)) > -0.002
    assert min(setting["share"] for setting in tried) == 0
    assert all(1e-4 <= setting["noise"] <= 10 and type(setting["patience"]) is int for setting in tried)


def test_the_mean_that_opens_each_round_of_cmaes_beats_its_draws():
    values = np.reshape([bowl(setting) for setting in climb(cube_space(25), bowl, name="cmaes", trials=280)], (20, 14))
    assert (values[:, 0] > np.median(values[:, 1:], axis=1)).all()
    assert values[-1, 0] > values[0, 0] / 4


def test_cmaes_leaves_a_region_in_which_trials_fail():
    def objective(setting):
        return bowl(setting) if setting["x0"] < 0.3 else None

    tried = climb(cube_space(3), objective, name="cmaes", trials=200)
    assert max(bowl(setting) for setting in tried if setting["x0"] < 0.3) > -0.001


@pytest.mark.parametrize("near_defaults", [lambda x: 0.0, lambda x: -abs(x)], ids=["plateau", "lower optimum"])
def test_cmaes_starts_again_to_find_a_distant_optimum(near_defaults):
    def objective(setting):
        return 1 - abs(setting["x"] - 0.9) if setting["x"] > 0.8 else near_defaults(setting["x"] - 0.05)

    tried = climb(space_of(x=(0.05, UNIT)), objective, name="cmaes", trials=600)
    assert max(map(objective, tried)) > 0.995


def test_a_batch_makes_the_rounds_of_cmaes_larger():
    def first_round(**keys):
        return proposer.Proposer(cube_space(25), proposer.SamplerSpec(name="cmaes", **keys), 1).start_round()

    assert first_round() == 14
    assert first_round(batch=100) == 100
