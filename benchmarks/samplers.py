"""What the samplers find in equal time, and what they cost themselves."""

import functools
import time

import numpy as np

from benchmarks.held_out import SEEDS, SETS, Cell, kept_scores, markdown_table, measure_missing
from benchmarks.measuring import say, say_against
from tests.support.landscapes import bowl, climb, cube_space
from tracktune.spec.schema import SamplerSpec

SAMPLERS = ("cmaes", "tpe", "random")
CPU_SECONDS = (1, 3)


def held_out(trackers=("ultralytics-tracktrack", "kalman"), processes=2):
    """Held-out HOTA for equal CPU time in each search: the mean of six sets and three seeds ± half the seeds' range."""
    rows = []
    for tracker in trackers:
        for seconds in CPU_SECONDS:
            row = [f"`{tracker}`", f"{seconds} s"]
            for sampler in SAMPLERS:
                cells = [Cell(tracker, name, sampler, seed, cpu_seconds=seconds) for seed in SEEDS for name in SETS]
                measure_missing(cells, processes=processes)
                row.append(_summary(cells))
            rows.append(row)
    print(markdown_table(["Tracker", "CPU time", *SAMPLERS], rows))


def _summary(cells):
    scores = kept_scores()
    by_seed = np.reshape([scores[cell]["hota"] for cell in cells], (len(SEEDS), len(SETS))).mean(axis=1)
    in_sample = np.mean([scores[cell]["in_sample"] for cell in cells])
    points = np.mean([scores[cell]["points"] for cell in cells])
    return f"{by_seed.mean():.2f} ±{np.ptp(by_seed) / 2:.2f} (in-sample {in_sample:.2f}, {points:.0f} points)"


def own_time():
    """A sampler's CPU time for each trial, with 25 continuous parameters and with 9 lists of five values."""
    spaces = {"continuous": cube_space(25), "lists": cube_space(9, listed=5)}
    for sampler in SAMPLERS:
        for title, space in spaces.items():
            milliseconds = functools.partial(_milliseconds_per_trial, space, sampler)
            milliseconds(1)  # loads the sampler
            short = milliseconds(500)
            long = milliseconds(5000)
            say(f"{sampler}, {title}: {short:.2f} ms in 500 trials, {long:.2f} ms in 5,000")
            say_against("the longer search's time for each trial", long / short, most=2)
            if sampler == SamplerSpec().name:
                say_against("the default sampler", long, most=1, unit=" ms")


def _milliseconds_per_trial(space, sampler, trials):
    started = time.process_time()
    climb(space, bowl, name=sampler, trials=trials)
    return 1000 * (time.process_time() - started) / trials
