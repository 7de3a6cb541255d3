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

# Places on the count axis. Stores hold counts in this order.
TP = 0  # matched boxes
FP = 1  # output boxes without a match
FN = 2  # truth boxes without a match
IDSW = 3  # identity switches
FRAG = 4  # times that an object is matched again after a break
MT = 5  # mostly tracked objects
PT = 6  # partly tracked objects
ML = 7  # mostly lost objects
OBJECTS = 8
OVERLAP = 9  # the sum of the matches' overlaps
FRAMES = 10  # what FAR divides by
DETECTIONS = 11  # detections that reach the score threshold; only for PR metrics
DETECTION_HITS = 12  # those of them that match a truth box
IDTP = 13  # matched boxes when each object has one track for good
HOTA_TP = 14  # for each alpha, the matches
HOTA_ASSOCIATION = HOTA_TP + len(HOTA_ALPHAS)  # for each alpha, the sum of their association scores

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
