"""Which part of a track is real, by the confidences of its detections.

A detection speaks for its track by how far its confidence exceeds a threshold, and against it by how far it falls
short. The real part is the run of detections with the greatest sum (Kadane's method), and that sum is its *evidence*.
So weak detections stay where strong ones lie on both sides, and go at the ends.
"""

import numpy as np

from tracktune.core.arrays import NONE, FloatArray, IntArray
from tracktune.core.compiled import kernel
from tracktune.core.indexing import unset


@kernel
def real_parts(track: IntArray, count: int, support: FloatArray, least_evidence: float) -> IntArray:
    """(rows,) each row's track, numbered anew in the order of birth, or NONE where the row is dropped.

    Args:
        track: (rows,) in frame order: each row's track, below `count`, or NONE.
        count: The number of tracks.
        support: (rows,) the confidence less the threshold.
        least_evidence: What a track needs. It is above 0.
    """
    running = np.zeros(count, np.float64)
    run_start = np.zeros(count, np.int32)
    evidence = np.zeros(count, np.float64)
    first = np.zeros(count, np.int32)
    last = unset(count)
    for row, owner in enumerate(track):
        if owner == NONE:
            continue
        if running[owner] <= 0.0:
            running[owner] = 0.0
            run_start[owner] = row
        running[owner] += support[row]
        if running[owner] > evidence[owner]:
            evidence[owner] = running[owner]
            first[owner] = run_start[owner]
            last[owner] = row

    kept = unset(len(track))
    new_number = unset(count)
    kept_count = 0
    for row, owner in enumerate(track):
        if owner != NONE and evidence[owner] >= least_evidence and first[owner] <= row <= last[owner]:
            if row == first[owner]:
                new_number[owner] = kept_count
                kept_count += 1
            kept[row] = new_number[owner]
    return kept
