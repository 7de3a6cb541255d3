"""Optuna proposes the trials, for a grid as for a sampler."""

import math
from dataclasses import dataclass
from typing import Any, Literal, cast

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from tracktune.search.sampler.distributions import by_place
from tracktune.spec.schema import SamplerSpec
from tracktune.spec.space import Range, Space, is_ordered
from tracktune.trackers.params import Value, Values

REPEATS_BEFORE_RANDOM = 3
"""TPE often proposes a trial again. After this many in a row, the next one is drawn at random."""


@dataclass(frozen=True)
class Proposal:
    """A trial to run."""

    number: int
    """Counts distinct trials, from 0."""
    values: Values
    """Of the space's trial axes."""
    handle: optuna.Trial


class _GridOrder(BaseSampler):
    """Trial n is point n. Optuna's GridSampler takes time in proportion to the grid for every trial."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self._sizes = sizes
        self._strides = {}
        stride = 1
        for name in reversed(sizes):
            self._strides[name] = stride
            stride *= sizes[name]

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> int:
        return trial.number // self._strides[param_name] % self._sizes[param_name]


class Proposer:
    """Proposes the trials of one study, none of them twice."""

    def __init__(self, space: Space, sampler: SamplerSpec, sign: int) -> None:
        """`sign` is that of the objective which steers the sampler."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._axes = {name: _sorted(values) for name, values in space.trial_axes.items()}
        self._distributions = {name: by_place(values) for name, values in self._axes.items()}
        self._random = RandomSampler(seed=sampler.seed)
        self._sampler = self._make_sampler(sampler)
        self._study = optuna.create_study(direction=direction(sign), sampler=self._sampler)
        self._seen: set[tuple[Value, ...]] = set()
        distinct = math.prod(_size(values) for values in self._axes.values())
        self.total = int(distinct if sampler.is_grid else min(distinct, sampler.budget))
        """How many trials it can propose."""

    @property
    def asked(self) -> int:
        """How many trials it has proposed."""
        return len(self._seen)

    def ask(self) -> Proposal:
        """A trial that has not been proposed before."""
        repeats = 0
        while True:
            self._study.sampler = self._sampler if repeats < REPEATS_BEFORE_RANDOM else self._random
            trial = self._study.ask()
            values = {name: self._suggest(trial, name) for name in self._axes}
            key = tuple(values.values())
            if key not in self._seen:
                self._seen.add(key)
                return Proposal(len(self._seen) - 1, values, trial)
            self._study.tell(trial, state=TrialState.FAIL)
            repeats += 1

    def tell(self, proposal: Proposal, value: float | None) -> None:
        """Report a trial's objective, or None if it failed."""
        self._study.tell(proposal.handle, value, TrialState.FAIL if value is None else TrialState.COMPLETE)

    def _make_sampler(self, sampler: SamplerSpec) -> BaseSampler:
        if sampler.is_grid:
            return _GridOrder({name: int(_size(values)) for name, values in self._axes.items()})
        return TPESampler(seed=sampler.seed) if sampler.name == "tpe" else self._random

    def _suggest(self, trial: optuna.Trial, name: str) -> Value:
        drawn = _draw(trial, name, self._distributions[name])
        values = self._axes[name]
        value: Value = values[drawn] if isinstance(values, tuple) else drawn
        return value


def direction(sign: int) -> Literal["maximize", "minimize"]:
    """Optuna's word for an objective's sign."""
    return "maximize" if sign > 0 else "minimize"


def _sorted(values: Range) -> Range:
    if isinstance(values, tuple) and is_ordered(values):
        return tuple(sorted(cast(tuple[float, ...], values)))
    return values


def _size(values: Range) -> float:
    """How many distinct values a range has."""
    if isinstance(values, tuple):
        return len(values)
    return values.high - values.low + 1 if values.integer else math.inf


def _draw(trial: optuna.Trial, name: str, distribution: BaseDistribution) -> Any:
    if isinstance(distribution, IntDistribution):
        return trial.suggest_int(name, distribution.low, distribution.high, log=distribution.log)
    if isinstance(distribution, FloatDistribution):
        return trial.suggest_float(name, distribution.low, distribution.high, log=distribution.log)
    assert isinstance(distribution, CategoricalDistribution)
    return trial.suggest_categorical(name, distribution.choices)
