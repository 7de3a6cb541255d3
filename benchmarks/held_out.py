"""Held-out HOTA on the sets with today's detectors, and a file that keeps each score once it is measured."""

import contextlib
import functools
import json
import logging
import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import tracktune
from benchmarks.measuring import DATA
from tests.support import scenes
from tracktune.core import clock
from tracktune.core.content import digest, digest_files, digest_source
from tracktune.core.environment import environment
from tracktune.core.files import user_cache
from tracktune.trackers.registry import find_tracker

SETS = ("mot17-half-val", "kitti-car", "kitti-pedestrian", "visdrone", "sportsmot", "bdd100k-car")
SEEDS = (0, 1, 2)
CELLS = user_cache() / "benchmarks" / "held-out.jsonl"


class Cell(NamedTuple):
    """One score: of a tracker's defaults if it names no sampler. The budget is for each of its two searches."""

    tracker: str
    data_set: str
    sampler: str | None = None
    seed: int = 0
    trials: int | None = None
    cpu_seconds: float | None = None
    pins: str = "{}"
    """The parameters that are fixed, as JSON."""


def measure(cell):
    """The cell's `hota`. For a sampler also its searches' mean `in_sample` score and `points`."""
    logging.getLogger("tracktune").setLevel(logging.ERROR)
    tracker = find_tracker(cell.tracker).load()
    pins = tracker.without_frames | json.loads(cell.pins)
    defaults = {"tracker": cell.tracker, "params": pins}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), environment(TRACKTUNE_STORE=folder):
        if cell.sampler is None:
            return {"hota": tracktune.evaluate(_data(cell.data_set), config=defaults).metrics["HOTA"]}
        names = sorted(path.name for path in (DATA / "modern" / cell.data_set).iterdir() if path.is_dir())
        halves = [tuple(names[0::2]), tuple(names[1::2])]
        space = tracker.default_space() | pins
        if cell.cpu_seconds:  # loading code is no part of a budget
            _search(cell._replace(trials=1, cpu_seconds=None), space, halves[0][:1])
        results = [_search(cell, space, half) for half in halves]
        for result, other_half in zip(results, reversed(halves), strict=True):
            tracktune.track(result.best[0].config, _data(cell.data_set, other_half), "results")
        return {
            "hota": tracktune.evaluate(_data(cell.data_set), "results").metrics["HOTA"],
            "in_sample": sum(result.best[0].value for result in results) / 2,
            "points": sum(result.points for result in results) / 2,
        }


def _data(data_set, sequences=()):
    return tracktune.Data(DATA / "modern" / data_set, format="mot17", sequences=sequences)


def _search(cell, space, sequences):
    sampler = {"name": cell.sampler, "seed": cell.seed, "trials": cell.trials, "seconds": cell.cpu_seconds}
    data = DATA / "modern" / cell.data_set
    spec = scenes.write_spec(data, space, cell.tracker, objectives=["HOTA"], sampler=sampler, log_top=0)
    with mock.patch.object(clock, "now", time.process_time):  # so that other programs take nothing from the budget
        return tracktune.run_search(spec, workers=0, format="mot17", sequences=sequences)


@functools.cache
def _version(tracker, data_set):
    """A digest of the code and the data that a score depends on."""
    files = [Path(__file__), *sorted((DATA / "modern" / data_set).rglob("*.txt"))]
    return digest(find_tracker(tracker).code_version(), digest_source("search", "spec"), digest_files(files))


def kept_scores(path=CELLS, any_version=False):
    """By cell, what `measure` returned for the present code, or else the latest for any."""
    scores = {}
    for line in path.read_text().splitlines() if path.exists() else []:
        entry = json.loads(line)
        cell = Cell(**entry["cell"])
        if any_version or _is_current(cell, entry["version"]):
            scores[cell] = entry["score"]
    return scores


def _is_current(cell, version):
    with contextlib.suppress(tracktune.InputError):  # the file may come from code with other trackers
        return version == _version(cell.tracker, cell.data_set)
    return False


def measure_missing(cells, path=CELLS, processes=2):
    """Measure the cells that the file lacks for the present code, and add each to it as it is done."""
    kept = kept_scores(path)
    versions = {cell: _version(cell.tracker, cell.data_set) for cell in cells if cell not in kept}
    path.parent.mkdir(parents=True, exist_ok=True)
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"))
    try:
        with environment(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MLFLOW_TRACKING_URI=""):
            cell_of = {pool.submit(measure, cell): cell for cell in versions}
        for done, future in enumerate(as_completed(cell_of), 1):
            cell = cell_of[future]
            score = future.result()
            with path.open("a") as file:
                file.write(json.dumps({"cell": cell._asdict(), "version": versions[cell], "score": score}) + "\n")
            print(f"  {done} of {len(versions)}: {cell}: {score['hota']:.2f}", file=sys.stderr, flush=True)
    finally:
        pool.shutdown(cancel_futures=True)


def markdown_table(head, rows):
    """The lines of a table, as one text."""
    lines = ["| " + " | ".join(cells) + " |" for cells in [head, *rows]]
    lines.insert(1, "|---" * len(head) + "|")
    return "\n".join(lines)
