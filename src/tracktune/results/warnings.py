"""Plain warnings about a winner and the ranges that it came from."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow

from tracktune.core.arrays import AnyArray, BoolArray
from tracktune.core.errors import listing
from tracktune.results.record import StudyRecord, Winner
from tracktune.results.tables import value_codes
from tracktune.spec.objective import Objective
from tracktune.spec.space import is_ordered

EDGE_SHARE = 0.02
"""How near to the end of a continuous range counts as its edge."""
TELLING_METRICS = ("FP", "FN", "IDSW", "MOTP", "PR-MOTA")
"""Two points that agree on these are taken to have the same output."""
NO_OUTPUT = (
    "The winner outputs nothing, so there is no gain: no setting that was tried does better than having no tracks. "
    "Check that the detections belong to this truth, and have its classes."
)
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def transfer_warnings(winner: Winner) -> Iterator[str]:
    """Whether a gain over the defaults is likely to hold on new footage."""
    if winner.gain is None or winner.gain <= 0:
        return
    left_out = f"on {winner.held_out_over} left out"
    if winner.held_out_gain is not None and winner.held_out_gain <= 0:
        behind = abs(winner.held_out_gain)
        yield f"The gain does not hold out: {left_out}, tuning is {behind:.2f} behind the defaults."
    elif winner.held_out_interval and winner.held_out_interval[0] <= 0:
        yield f"The gain may not hold out: {left_out}, its 95% interval includes 0."
    validation = winner.validation
    if validation and validation.value is not None and validation.baseline is not None:
        lead = Objective(metric=winner.metric).sign * (validation.value - validation.baseline)
        if lead <= 0:
            yield f"The gain does not hold out in validation: the winner is {abs(lead):.2f} behind the defaults."


def edge_warnings(study: StudyRecord, table: pyarrow.Table, tied_for_best: BoolArray) -> Iterator[str]:
    """For each range where every best point lies on one edge, and something lies beyond that."""
    best = table.select(study.searched).filter(tied_for_best)
    for name in study.searched:
        written = study.space[name]
        is_listed = isinstance(written, list)
        ends = tuple(written) if is_listed else (written["low"], written["high"])
        if not is_ordered(ends):
            continue
        low = min(written) if is_listed else written["low"]
        high = max(written) if is_listed else written["high"]
        scale = math.log if not is_listed and written["log"] else float
        near = 0.0 if is_listed else EDGE_SHARE * (scale(high) - scale(low))
        values = best[name].to_numpy().astype(np.float64)
        floor, ceiling = study.floors[name]
        if scale(values.max()) <= scale(low) + near and (floor is None or low > floor):
            yield f"The winner lies on the edge of a range: {name} is at its lowest, {low:g}. Try lower values."
        elif scale(values.min()) >= scale(high) - near and (ceiling is None or high < ceiling):
            yield f"The winner lies on the edge of a range: {name} is at its highest, {high:g}. Try higher values."


def range_warnings(study: StudyRecord, table: pyarrow.Table) -> Iterator[str]:
    """For ranges that keep nothing, and parameters that change nothing."""
    if not len(table):
        return
    has_output = (table["Recall"].to_numpy() != 0) | (table["FP"].to_numpy() != 0)
    if not has_output.any():
        _, edges = study.score_histogram
        yield f"The ranges keep nothing: no point has any output. The scores run from {edges[0]:g} to {edges[-1]:g}."
        return
    coded = {name: value_codes(table[name]) for name in study.searched}
    metrics = [table[name].to_numpy().astype(np.float64) for name in TELLING_METRICS if name in table.column_names]
    outcomes = _row_hashes([metric.view(np.uint64) for metric in metrics], len(table))
    for name, (codes, values) in coded.items():
        other_settings = _row_hashes([coded[other][0] for other in coded if other != name], len(table))
        if _determines(other_settings, outcomes):
            yield f"{name} changed nothing: all its values gave the same result."
        elif isinstance(study.space[name], list):
            points_with_output = np.bincount(codes[has_output], minlength=len(values))
            barren = [values[code] for code in np.flatnonzero(points_with_output == 0)]
            if barren:
                yield f"Part of the range of {name} keeps nothing: {listing(barren, 5)}."


def _determines(settings: AnyArray, outcomes: AnyArray) -> bool:
    """Whether some rows share their settings, and all that do share their outcome too."""
    groups = _count_distinct(settings)
    return groups < len(settings) and groups == _count_distinct(_row_hashes([settings, outcomes], len(settings)))


def _row_hashes(columns: list[AnyArray], rows: int) -> AnyArray:
    """A 64-bit hash of each row. Sorting those is far quicker than sorting a million rows."""
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        hashes = (hashes ^ (hashes >> np.uint64(29))) * HASH_MULTIPLIER + column.astype(np.uint64) + HASH_MULTIPLIER
    return hashes


def _count_distinct(hashes: AnyArray) -> int:
    return int(np.count_nonzero(np.diff(np.sort(hashes)))) + 1
