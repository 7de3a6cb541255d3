"""Saves a study's trials in a file that optuna-dashboard opens."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from tracktune.search.sampler.distributions import by_value
from tracktune.search.sampler.proposer import direction
from tracktune.spec.space import Space
from tracktune.trackers.params import Values

SAVED_TRIALS = 1000
"""Of a larger study, the best this many are saved."""


class ScoredTrial(NamedTuple):
    """A trial at its best keep setting."""

    values: Values
    value: float
    """Of the first objective."""


class _UnsyncedJournal(JournalFileBackend):
    """The file is private until the search is complete, so it needs no lock and no flush for each trial."""

    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._path = path

    def append_logs(self, logs: list[dict[str, Any]]) -> None:
        with self._path.open("a") as file:
            file.writelines(json.dumps(entry) + "\n" for entry in logs)


def save_study(path: Path, name: str, space: Space, sign: int, trials: list[ScoredTrial]) -> None:
    """Add a study to the journal file, with its trials in their order."""
    distributions = {axis: by_value(values) for axis, values in (space.trial_axes | space.keep_axes).items()}
    best_first = sorted(range(len(trials)), key=lambda number: -sign * trials[number].value)
    saved = [trials[number] for number in sorted(best_first[:SAVED_TRIALS])]
    storage = JournalStorage(_UnsyncedJournal(path))
    study = optuna.create_study(study_name=name, storage=storage, direction=direction(sign))
    study.add_trials(
        optuna.trial.create_trial(params=trial.values, distributions=distributions, value=trial.value)
        for trial in saved
    )
