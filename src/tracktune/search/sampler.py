"""Optuna proposes the trials, for a grid as for a sampler."""

import itertools
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from tracktune.spec.schema import SamplerSpec
from tracktune.spec.space import Interval, Range, Space, is_ordered
from tracktune.trackers.params import Value, Values

REPEATS_BEFORE_RANDOM = 3
"""TPE often proposes a trial again. After this many in a row, the next one is drawn at random."""
SAVED_TRIALS = 1000
"""Of a larger study, the best this many are saved for optuna-dashboard."""


@dataclass(frozen=True)
class Proposal:
    number: int
    """Counts distinct trials."""
    values: Values
    handle: optuna.Trial


class _GridOrder(optuna.samplers.BaseSampler):
    """Trial n is point n. Optuna's GridSampler takes time in proportion to the grid for every trial."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self._sizes, self._strides, stride = sizes, {}, 1
        for name in reversed(sizes):
            self._strides[name], stride = stride, stride * sizes[name]

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> dict[str, Any]:
        return {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> int:
        return trial.number // self._strides[param_name] % self._sizes[param_name]


def _continuous(each: Interval) -> BaseDistribution:
    if each.integer:
        return IntDistribution(int(each.low), int(each.high), log=each.log)
    return FloatDistribution(each.low, each.high, log=each.log)


def _by_index(each: Range) -> BaseDistribution:
    """Listed numbers are proposed by rank, so that TPE knows which are neighbours."""
    if isinstance(each, Interval):
        return _continuous(each)
    return IntDistribution(0, len(each) - 1) if is_ordered(each) else CategoricalDistribution(range(len(each)))


class Proposer:
    def __init__(self, space: Space, sampler: SamplerSpec, sign: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._axes: dict[str, Range] = {
            name: tuple(sorted(each)) if isinstance(each, tuple) and is_ordered(each) else each  # type: ignore[type-var]
            for name, each in space.trial_axes.items()
        }
        self._distributions = {name: _by_index(each) for name, each in self._axes.items()}
        self._random = optuna.samplers.RandomSampler(seed=sampler.seed)
        chosen: optuna.samplers.BaseSampler = self._random
        if sampler.name == "grid":
            chosen = _GridOrder({name: len(each) for name, each in self._axes.items() if isinstance(each, tuple)})
        elif sampler.name == "tpe":
            chosen = optuna.samplers.TPESampler(seed=sampler.seed)
        self._study = optuna.create_study(direction="maximize" if sign > 0 else "minimize", sampler=chosen)
        self._sampler, self._seen = chosen, set[tuple[Value, ...]]()
        sizes = (
            each.high - each.low + 1 for each in self._axes.values() if isinstance(each, Interval) and each.integer
        )
        listed = (len(each) for each in self._axes.values() if isinstance(each, tuple))
        has_floats = any(isinstance(each, Interval) and not each.integer for each in self._axes.values())
        distinct = math.inf if has_floats else math.prod([*sizes, *listed])
        self.total = int(distinct if sampler.name == "grid" else min(distinct, sampler.budget))

    @property
    def asked(self) -> int:
        return len(self._seen)

    def ask(self) -> Proposal:
        """A trial that has not been proposed before."""
        for attempt in itertools.count():
            self._study.sampler = self._sampler if attempt < REPEATS_BEFORE_RANDOM else self._random
            trial = self._study.ask()
            drawn = {name: _suggest(trial, name, each) for name, each in self._distributions.items()}
            values = {n: each[drawn[n]] if isinstance(each, tuple) else drawn[n] for n, each in self._axes.items()}
            if (key := tuple(values.values())) not in self._seen:
                self._seen.add(key)
                return Proposal(len(self._seen) - 1, values, trial)
            self._study.tell(trial, state=TrialState.FAIL)
        raise AssertionError

    def tell(self, proposal: Proposal, value: float | None) -> None:
        self._study.tell(proposal.handle, value, TrialState.FAIL if value is None else TrialState.COMPLETE)


def _suggest(trial: optuna.Trial, name: str, each: BaseDistribution) -> Any:
    if isinstance(each, IntDistribution):
        return trial.suggest_int(name, each.low, each.high, log=each.log)
    if isinstance(each, FloatDistribution):
        return trial.suggest_float(name, each.low, each.high, log=each.log)
    assert isinstance(each, CategoricalDistribution)
    return trial.suggest_categorical(name, each.choices)


def _by_value(each: Range) -> BaseDistribution:
    if isinstance(each, Interval):
        return _continuous(each)
    numbers = [value for value in each if isinstance(value, int | float)]
    return FloatDistribution(min(numbers), max(numbers)) if is_ordered(each) else CategoricalDistribution(each)


def save_study(path: Path, name: str, space: Space, sign: int, trials: list[tuple[Values, float]]) -> None:
    """Add a study to a journal file that optuna-dashboard opens. Each trial comes with its best keep values."""
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    distributions = {name: _by_value(each) for name, each in (space.trial_axes | space.keep_axes).items()}
    best = sorted(sorted(range(len(trials)), key=lambda at: -sign * trials[at][1])[:SAVED_TRIALS])

    class Unsynced(JournalFileBackend):
        """The file is private until the search is complete, so it needs no lock and no flush for each trial."""

        def append_logs(self, logs: list[dict[str, Any]]) -> None:
            with path.open("a") as file:
                file.writelines(json.dumps(entry) + "\n" for entry in logs)

    storage = JournalStorage(Unsynced(str(path)))
    study = optuna.create_study(study_name=name, storage=storage, direction="maximize" if sign > 0 else "minimize")
    study.add_trials(
        optuna.trial.create_trial(params=trials[at][0], distributions=distributions, value=trials[at][1]) for at in best
    )
