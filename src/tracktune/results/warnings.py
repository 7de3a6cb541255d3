"""Plain warnings about a winner and the ranges that it came from."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow
import pyarrow.compute

from tracktune.core.arrays import AnyArray, BoolArray
from tracktune.core.errors import listing
from tracktune.metrics.formulas import METRICS
from tracktune.results.record import StudyRecord, Winner
from tracktune.trackers.params import Value

EDGE_SHARE = 0.02
"""How near to the end of a continuous range counts as its edge."""
MIXER = np.uint64(0x9E3779B97F4A7C15)


def transfer_warnings(winner: Winner) -> Iterator[str]:
    if winner.gain is None or winner.gain <= 0:
        return
    if winner.held_out_gain is None:
        yield "The gain is in-sample only: a held-out score needs at least two sequences."
    elif winner.held_out_gain <= 0:
        behind = abs(winner.held_out_gain)
        yield f"The gain does not hold out: on sequences left out, tuning is {behind:.2f} behind the defaults."
    elif winner.held_out_interval and winner.held_out_interval[0] <= 0:
        yield "The gain may not hold out: on sequences left out, its 95% interval includes 0."
    validation = winner.validation
    if validation and validation.value is not None and validation.baseline is not None:
        lead = (validation.value - validation.baseline) * (-1 if METRICS[winner.metric].lower_is_better else 1)
        if lead <= 0:
            yield f"The gain does not hold out in validation: the winner is {abs(lead):.2f} behind the defaults."


def edge_warnings(study: StudyRecord, table: pyarrow.Table, tied_for_best: BoolArray) -> Iterator[str]:
    """Only where every best point lies on the edge, and something lies beyond it."""
    best = table.select(study.searched).filter(tied_for_best)
    for name in study.searched:
        each, (floor, ceiling) = study.space[name], study.floors[name]
        listed = each if isinstance(each, list) else [each["low"], each["high"]]
        if not all(type(value) in (int, float) for value in listed):
            continue
        scale = math.log if isinstance(each, dict) and each["log"] else float
        low, high, values = min(listed), max(listed), best[name].to_numpy().astype(np.float64)
        near = 0.0 if isinstance(each, list) else EDGE_SHARE * (scale(high) - scale(low))
        if scale(values.max()) <= scale(low) + near and (floor is None or low > floor):
            yield f"The winner lies on the edge of a range: {name} is at its lowest, {low:g}. Try lower values."
        elif scale(values.min()) >= scale(high) - near and (ceiling is None or high < ceiling):
            yield f"The winner lies on the edge of a range: {name} is at its highest, {high:g}. Try higher values."


def range_warnings(study: StudyRecord, table: pyarrow.Table) -> Iterator[str]:
    if not len(table):
        return
    silent = (table["Recall"].to_numpy() == 0) & (table["FP"].to_numpy() == 0)
    if silent.all():
        _, edges = study.score_histogram
        yield f"The ranges keep nothing: no point has any output. The scores run from {edges[0]:g} to {edges[-1]:g}."
        return
    codes = {name: value_codes(table[name]) for name in study.searched}
    results = [
        table[name].to_numpy().astype(np.float64)
        for name in ("FP", "FN", "IDSW", "MOTP", "PR-MOTA")
        if name in table.column_names
    ]
    outcome = _mixed([each.view(np.uint64) for each in results], len(table))
    for name, (code, values) in codes.items():
        others = _mixed([other for key, (other, _) in codes.items() if key != name], len(table))
        groups = _distinct(others)
        if groups < len(table) and groups == _distinct(_mixed([others, outcome], len(table))):
            yield f"{name} changed nothing: all its values gave the same result."
        elif isinstance(study.space[name], list):
            dead = [values[at] for at in np.flatnonzero(np.bincount(code[~silent], minlength=len(values)) == 0)]
            if dead:
                yield f"Part of the range of {name} keeps nothing: {listing(dead, 5)}."


def value_codes(column: pyarrow.ChunkedArray) -> tuple[AnyArray, list[Value]]:
    """Each row's place among the column's distinct values, and those values, sorted with None last."""
    distinct = pyarrow.compute.unique(column).sort()
    return pyarrow.compute.index_in(column, distinct).to_numpy(), distinct.to_pylist()


def _mixed(columns: list[AnyArray], rows: int) -> AnyArray:
    """A 64-bit hash of each row."""
    mixed = np.zeros(rows, np.uint64)
    for column in columns:
        mixed = (mixed ^ (mixed >> np.uint64(29))) * MIXER + column.astype(np.uint64) + MIXER
    return mixed


def _distinct(hashes: AnyArray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1
