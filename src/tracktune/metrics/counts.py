"""The layout of counts, which add up over classes and sequences.

Every array of counts outside the kernels has its axes in this order, and leaves out those that do not apply:

    (count, trial, keep setting, sequence, threshold)

A *point* axis is the trial and keep setting axes, flattened. The threshold axis has length 1 unless the benchmark
sweeps score thresholds.
"""

from enum import IntEnum

import numpy as np

SEQUENCE_AXIS = -2
HOTA_ALPHAS = np.arange(0.05, 0.99, 0.05)

TP, FP, FN, IDSW, FRAG, MT, PT, ML, OBJECTS, OVERLAP, FRAMES, DETECTIONS, DETECTION_HITS, IDTP, HOTA_TP = range(15)
HOTA_ASSOCIATION = HOTA_TP + len(HOTA_ALPHAS)

COUNT_NAMES = (
    *("TP", "FP", "FN", "IDSW", "Frag", "MT", "PT", "ML"),
    *("objects", "overlap", "frames", "detections", "detection_hits", "IDTP"),
    *(f"{name}_{alpha:.2f}" for name in ("HOTA_TP", "HOTA_association") for alpha in HOTA_ALPHAS),
)


class Depth(IntEnum):
    """How much is counted. Each includes the ones before it, and its value is the length of the vector."""

    CLEAR = IDTP
    IDENTITY = HOTA_TP
    HOTA = len(COUNT_NAMES)
