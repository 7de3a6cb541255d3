"""The manual's table: each tracker's HOTA with its defaults, and held out after a search, on six sets.

`python -m benchmarks.accuracy --help` lists the ways to run a part of it.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from benchmarks.held_out import CELLS, SEEDS, SETS, Cell, kept_scores, markdown_table, measure_missing
from benchmarks.measuring import say, say_against, take_misses
from tracktune.spec.schema import SamplerSpec
from tracktune.trackers.registry import BUILT_IN, find_tracker

TRIALS = 500
OWN_TRACKERS = ("kalman", "motion")
BEST_DEFAULTS = "ultralytics-tracktrack"
FALLING_APART = 5.0
"""Defaults that are this far behind TrackTrack's on a set do not work there."""


def _needs_frames(name):
    tracker = find_tracker(name).load()
    return tracker.needs_frames(tracker.Params.model_validate(tracker.without_frames))


def _searched(tracker, data_set, seed):
    return Cell(tracker, data_set, sampler=SamplerSpec().name, seed=seed, trials=TRIALS)


def _cells(tracker):
    defaults = [Cell(tracker, data_set) for data_set in SETS]
    return defaults + [_searched(tracker, data_set, seed) for seed in SEEDS for data_set in SETS]


def _row(tracker, defaults, held_out):
    """`defaults` is (set,), and `held_out` (seed, set)."""
    columns = [*zip(defaults, held_out.T, strict=True), (defaults.mean(), held_out.mean(axis=1))]
    texts = [f"{default:.1f} / {by_seed.mean():.1f} ±{np.ptp(by_seed) / 2:.1f}" for default, by_seed in columns]
    return [f"`{tracker}`", *texts]


def _check_targets(defaults, held_out):
    """Both give each tracker's (set,) scores."""
    best_deployed = np.max([scores for name, scores in held_out.items() if name.startswith("ultralytics-")], axis=0)
    lead = held_out["kalman"] - best_deployed
    for data_set, lead_on_set in zip(SETS, lead, strict=True):
        say_against(f"kalman over the best of Ultralytics, {data_set}", lead_on_set, least=0, unit="")
    say_against("kalman over the best of Ultralytics, mean", lead.mean(), least=1.5, unit="")
    say_against("kalman, mot17-half-val", held_out["kalman"][SETS.index("mot17-half-val")], least=68.5, unit="")
    say_against("motion over kalman, mean", (held_out["motion"] - held_out["kalman"]).mean(), least=1.5, unit="")
    for tracker in OWN_TRACKERS:
        lead = defaults[tracker] - defaults[BEST_DEFAULTS]
        say_against(f"{tracker}'s defaults over TrackTrack's, mean", lead.mean(), least=0, unit="")
        say_against(f"{tracker}'s defaults over TrackTrack's, worst set", lead.min(), least=-FALLING_APART, unit="")


def table(only=None, cells=CELLS, processes=2, any_version=False):
    """HOTA of the defaults / held out over two folds, with 500 trials: the mean of three seeds ± half their range."""
    trackers = [name for name in BUILT_IN if not _needs_frames(name)]
    measure_missing([cell for name in (trackers if only is None else only) for cell in _cells(name)], cells, processes)
    hota = {cell: score["hota"] for cell, score in kept_scores(cells, any_version).items()}
    complete = [name for name in trackers if all(cell in hota for cell in _cells(name))]
    defaults = {name: np.array([hota[Cell(name, data_set)] for data_set in SETS]) for name in complete}
    held_out = {
        name: np.array([[hota[_searched(name, data_set, seed)] for data_set in SETS] for seed in SEEDS])
        for name in complete
    }
    rows = [_row(name, defaults[name], held_out[name]) for name in complete]
    print(markdown_table(["Tracker", *SETS, "Mean"], rows))
    compared = [*OWN_TRACKERS, *(name for name in trackers if name.startswith("ultralytics-"))]
    if lacking := [name for name in compared if name not in complete]:
        say(f"No target is checked, for lack of {', '.join(lacking)}.")
    else:
        _check_targets(defaults, {name: scores.mean(axis=0) for name, scores in held_out.items()})


def _main():
    parser = argparse.ArgumentParser(description=table.__doc__)
    parser.add_argument("--only", nargs="*", choices=BUILT_IN, metavar="TRACKER", help="measure just these, or none")
    parser.add_argument("--cells", type=Path, default=CELLS, help="the file of finished cells (%(default)s)")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--any-version", action="store_true", help="also show cells that other code measured")
    table(**vars(parser.parse_args()))
    if misses := take_misses():
        sys.exit("\n".join(["\nMissed targets:", *misses]))


if __name__ == "__main__":
    _main()
