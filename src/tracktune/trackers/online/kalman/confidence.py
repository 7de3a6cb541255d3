"""Turns any detector's scores into *confidences*, on which 1 is a typical good detection of this video.

A confidence is the score over the *typical* score so far. That is the geometric mean of all scores, each weighted by
itself up to 1, so that it hardly matters how many weak detections the detector lets through. A score below 0 shows that
the scores are margins. From then on they are first made positive, as log(1 + e^score).
"""

import math
from typing import Any

from tracktune.core.arrays import AnyArray, FloatArray
from tracktune.core.compiled import inner

LEAST_TYPICAL = 0.4
"""Or the false detections of an empty scene would become typical."""
MOST_CONFIDENCE = 1.3


@inner
def find_confidences(detections: AnyArray, counts: Any, confidence: FloatArray) -> None:
    """Add the scores of some DETECTION records to a COUNTS record, and fill in their confidences."""
    for detection in detections:
        if detection.score < 0.0:
            counts.has_margins = True
    for place, detection in enumerate(detections):
        score = detection.score
        if counts.has_margins:
            score = max(score, 0.0) + math.log1p(math.exp(-abs(score)))
        confidence[place] = score
        if score > 0.0:
            weight = min(score, 1.0)
            counts.score_weight += weight
            counts.weighted_log_score += weight * math.log(score)
    typical = LEAST_TYPICAL
    if counts.score_weight > 0.0:
        typical = max(typical, math.exp(counts.weighted_log_score / counts.score_weight))
    for place in range(len(detections)):
        confidence[place] = min(confidence[place] / typical, MOST_CONFIDENCE)
