"""CMA-ES (Hansen, "The CMA Evolution Strategy: A Tutorial", 2016) as an Optuna sampler.

It draws a generation from a normal distribution, and moves and shapes that towards the generation's better half.
The `cmaes` library does this. Optuna's own sampler around it draws choices at random, does not restart, and reads
the whole study for every trial.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from cmaes import CMA
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from tracktune.core.arrays import FloatArray
from tracktune.search.sampler.cube import Cube, Draw

FIRST_STEP = 0.2
"""The standard deviation of the first generation, as a share of each range."""
FAR_STEP = 0.3
NEAR_STEP = 0.1
"""Restarts take turns: at a random trial to find another optimum, and at the best to find a better point near it."""
CONVERGED_SPREAD = 0.01
"""A generation that lies within this share of every range tells only the accidents of the data apart."""
LARGEST_GENERATION = 64
"""Up to this size, each restart doubles the generation, which then sees past smaller bumps."""


class CmaSampler(BaseSampler):
    """Starts at a given trial, and starts again whenever it has converged.

    A round is the distribution's mean and then a generation. The mean averages away the luck of single draws, so it
    is often the better setting. Every trial of a round must be told before the next round starts.
    """

    def __init__(self, distributions: dict[str, BaseDistribution], start: Draw, seed: int, batch: int) -> None:
        """Each round has at least `batch` trials."""
        self._distributions = distributions
        self._cube = Cube(distributions)
        self._random = np.random.default_rng(seed)
        self._losses: dict[tuple[Any, ...], float] = {}
        """Of every trial that was scored. Lower is better."""
        self._best = start
        self._best_loss = math.inf
        self._restarts = 0
        self._generation: list[tuple[FloatArray, Draw]] = []
        self._round: deque[Draw] = deque()
        usual_size = 4 + int(3 * math.log(len(self._cube.position(start))))  # the tutorial's equation 48
        self._start_run(start, FIRST_STEP, max(usual_size, batch - 1))

    def start_round(self) -> int:
        """Learn from the last round, and draw the next. Returns how many trials it has."""
        if self._generation:
            self._learn()
        mean = self._cube.draw(self._cma.mean) if self._cma.generation else self._start
        positions = [self._cma.ask() for _ in range(self._cma.population_size)]
        self._generation = [(position, self._cube.draw(position)) for position in positions]
        self._round = deque([mean, *(draw for _, draw in self._generation)])
        return len(self._round)

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        """All parameters are drawn together."""
        return self._distributions

    def sample_relative(self, study: optuna.Study, trial: FrozenTrial, search_space: Any) -> Draw:
        """The round's next trial."""
        return self._round.popleft()

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: Any
    ) -> Any:
        """Optuna calls this only for a parameter that `sample_relative` left out."""
        raise KeyError(param_name)

    def after_trial(
        self, study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        """Note a trial's loss under its parameters, so that it also serves a later draw of the same ones."""
        if values is None:
            return
        loss = -values[0] if study.direction is optuna.study.StudyDirection.MAXIMIZE else values[0]
        self._losses[tuple(trial.params.values())] = loss
        if loss < self._best_loss:
            self._best = trial.params
            self._best_loss = loss

    def _start_run(self, start: Draw, step: float, generation_size: int) -> None:
        self._start = start
        self._cma = CMA(
            mean=self._cube.position(start),
            sigma=step,
            cov=np.diag((self._cube.steps(step) / step) ** 2),
            population_size=generation_size,
            seed=int(self._random.integers(2**32)),
        )
        self._best_loss_of_run = math.inf
        self._generations_without_gain = 0

    def _learn(self) -> None:
        """A trial that failed ranks last."""
        positions = [position for position, _ in self._generation]
        losses = [self._losses.get(tuple(draw.values()), math.inf) for _, draw in self._generation]
        self._generations_without_gain += 1
        if min(losses) < self._best_loss_of_run:
            self._best_loss_of_run = min(losses)
            self._generations_without_gain = 0
        if self._has_converged(positions, losses):
            self._restart()
        else:
            self._cma.tell(list(zip(positions, losses, strict=True)))

    def _restart(self) -> None:
        size = self._cma.population_size
        if 2 * size <= LARGEST_GENERATION:
            size *= 2
        self._restarts += 1
        if self._restarts % 2:
            self._start_run(self._cube.draw(self._random.random(self._cma.dim)), FAR_STEP, size)
        else:
            self._start_run(self._best, NEAR_STEP, size)

    def _has_converged(self, positions: list[FloatArray], losses: list[float]) -> bool:
        is_on_plateau = min(losses) == max(losses)
        has_shrunk = bool(np.ptp(positions, axis=0).max() < CONVERGED_SPREAD)
        patience = 10 + 30 * self._cma.dim / self._cma.population_size  # the tutorial's appendix B.3
        return is_on_plateau or has_shrunk or self._generations_without_gain > patience
