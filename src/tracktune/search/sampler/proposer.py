"""Optuna proposes the trials, for a grid as for a sampler."""

import math
import random
from dataclasses import dataclass
from typing import Any, Literal, cast

import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from tracktune.search.sampler.cube import Draw
from tracktune.search.sampler.distributions import by_place, nearest_draw
from tracktune.search.sampler.untried import size_of, untried_near
from tracktune.spec.schema import SamplerSpec
from tracktune.spec.space import Range, Space, is_ordered
from tracktune.trackers.params import Values

TPE_BEST_TRIALS = 25
TPE_LATEST_TRIALS = 125
"""TPE weighs every trial of its study for each new one. So it is left only the best and the latest."""
TPE_MOST_TRIALS = 250
"""The size at which its study is cut back to those."""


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
    """Proposes the trials of one study, none of them twice. A sampler's come in rounds."""

    def __init__(self, space: Space, sampler: SamplerSpec, sign: int) -> None:
        """`sign` is that of the objective which steers the sampler."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._spec = sampler
        self._sign = sign
        self._axes = {name: _sorted(values) for name, values in space.trial_axes.items()}
        self._distributions = {name: by_place(values) for name, values in self._axes.items()}
        fields = space.kind.model_fields
        self._defaults = {name: nearest_draw(values, fields[name].default) for name, values in self._axes.items()}
        self._chance = random.Random(sampler.seed)
        self._tried: set[tuple[Any, ...]] = set()
        self._sampler = self._make_sampler()
        self._study = self._new_study()
        if sampler.name == "tpe":
            self._study.enqueue_trial(self._defaults)
        distinct = math.prod(size_of(distribution) for distribution in self._distributions.values())
        self.total = distinct if sampler.is_grid else min(distinct, sampler.budget)
        """How many trials it can propose."""

    @property
    def asked(self) -> int:
        """How many trials it has proposed."""
        return len(self._tried)

    def start_round(self) -> int:
        """Call it when all trials so far are told. Returns how many may be asked for before they are told in turn."""
        if isinstance(self._sampler, TPESampler):
            self._shorten_study()
        if hasattr(self._sampler, "start_round"):
            return int(self._sampler.start_round())
        return self._spec.batch

    def ask(self) -> Proposal:
        """A trial that has not been proposed before.

        A sampler that has found a good region repeats itself there. It then gets an untried trial near the repeat.
        """
        trial = self._study.ask(self._distributions)
        draw = trial.params
        if tuple(draw.values()) in self._tried:
            self._study.tell(trial, state=TrialState.FAIL)
            draw = untried_near(draw, self._distributions, self._tried, self._chance)
            self._study.enqueue_trial(draw)
            trial = self._study.ask(self._distributions)
        self._tried.add(tuple(draw.values()))
        return Proposal(number=self.asked - 1, values=self._values_of(draw), handle=trial)

    def tell(self, proposal: Proposal, value: float | None) -> None:
        """Report a trial's objective, or None if it failed."""
        self._study.tell(proposal.handle, value, TrialState.FAIL if value is None else TrialState.COMPLETE)

    def _make_sampler(self) -> BaseSampler:
        spec = self._spec
        if spec.is_grid or not self._axes:
            return _GridOrder({name: size_of(distribution) for name, distribution in self._distributions.items()})
        if spec.name == "cmaes":
            from tracktune.search.sampler.cma import CmaSampler  # `cmaes` loads scipy.stats, which is slow

            return CmaSampler(self._distributions, start=self._defaults, seed=spec.seed, batch=spec.batch)
        return TPESampler(seed=spec.seed) if spec.name == "tpe" else RandomSampler(seed=spec.seed)

    def _new_study(self) -> optuna.Study:
        return optuna.create_study(direction=direction(self._sign), sampler=self._sampler)

    def _shorten_study(self) -> None:
        trials = self._study.get_trials(deepcopy=False)
        if len(trials) <= TPE_MOST_TRIALS:
            return
        scored = [trial for trial in trials if trial.state is TrialState.COMPLETE]
        best = sorted(scored, key=lambda trial: -self._sign * cast(float, trial.value))[:TPE_BEST_TRIALS]
        kept = {trial.number for trial in best + scored[-TPE_LATEST_TRIALS:]}
        self._study = self._new_study()
        self._study.add_trials(trial for trial in scored if trial.number in kept)

    def _values_of(self, draw: Draw) -> Values:
        return {
            name: values[draw[name]] if isinstance(values, tuple) else draw[name] for name, values in self._axes.items()
        }


def direction(sign: int) -> Literal["maximize", "minimize"]:
    """Optuna's word for an objective's sign."""
    return "maximize" if sign > 0 else "minimize"


def _sorted(values: Range) -> Range:
    if isinstance(values, tuple) and is_ordered(values):
        return tuple(sorted(cast(tuple[float, ...], values)))
    return values
