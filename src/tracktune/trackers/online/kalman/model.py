"""How `kalman` expects objects to move, and what it costs to match a track to a detection.

The filter has a box's centre and size. The centre's velocity is pushed at random and fades. The size wanders, and has
no velocity. All noise is in proportion to the box.

The cost is mostly the negative log-likelihood of the detection under the prediction, with the heavy tails of Student's
t. So a track that has been lost for long reaches farther, and pays for its uncertainty. Less overlap, a change of
confidence and a lack of confidence add to it.
"""

import math
from typing import NamedTuple

from tracktune.core.arrays import FloatArray
from tracktune.core.compiled import inner
from tracktune.core.overlaps import iou
from tracktune.trackers.online import filter
from tracktune.trackers.online.filter import VALUE, Four, P, four, put
from tracktune.trackers.online.kalman.params import LinkParams
from tracktune.trackers.online.track_list import Track
from tracktune.trackers.online.video import Detection, around

FREEDOM = 4.0
"""The degrees of freedom of Student's t."""
REACH = 4.0
"""A detection is looked for within this many standard deviations of the prediction, and this many sizes."""
CONFIDENCE_UPDATE = 0.3
"""The share of the latest detection in a track's confidence."""
AGITATION_UPDATE = 0.2
MOST_AGITATION = 10.0
LEAST_SIZE = 1e-3


class Model(NamedTuple):
    """The parameters of the same names, but noises are variances for one frame, of a box of size 1."""

    jitter: float
    height_noise: float
    doubt: float
    acceleration: float
    vertical: float
    speed: float
    resize: float
    inertia: float
    """The share of a velocity that lasts to the next frame."""
    agility: float
    max_cost: float
    size_weight: float
    spread_weight: float
    overlap_weight: float
    score_weight: float
    weak_weight: float


def model_of(params: LinkParams, seconds_per_frame: float) -> Model:
    """The model for one frame rate."""
    return Model(
        jitter=params.jitter**2,
        height_noise=params.height_noise**2,
        doubt=params.doubt,
        acceleration=params.acceleration**2 * seconds_per_frame**3,
        vertical=params.vertical**2,
        speed=(params.speed * seconds_per_frame) ** 2,
        resize=params.resize**2 * seconds_per_frame,
        inertia=math.exp(-params.drag * seconds_per_frame),
        agility=params.agility,
        max_cost=params.max_cost,
        size_weight=params.size_weight,
        spread_weight=params.spread_weight,
        overlap_weight=params.overlap_weight,
        score_weight=params.score_weight,
        weak_weight=params.weak_weight,
    )


@inner
def start(track: Track, detection: Detection, confidence: float, model: Model) -> None:
    """Begin at a detection, moving with the camera."""
    centred = four(detection.centred)
    speed = model.speed * centred[2] * centred[3]
    filter.start(track.filter, centred, _noise(centred, model.jitter, model), (speed, speed * model.vertical, 0.0, 0.0))
    track.agitation = 1.0
    track.confidence = confidence


@inner
def predict(track: Track, model: Model) -> None:
    """Move on by one frame, and work out what the costs need."""
    centred = four(track.filter[VALUE])
    push = model.acceleration * centred[2] * centred[3] * (1.0 + model.agility * (track.agitation - 1.0))
    _, _, width_change, height_change = _noise(centred, model.resize, model)
    filter.slow_down(track.filter, model.inertia)
    value_noise = (push / 3, push / 3 * model.vertical, width_change, height_change)
    filter.predict(track.filter, value_noise, (push, push * model.vertical, 0.0, 0.0))

    noise = _noise(centred, model.jitter, model)
    x_variance = track.filter[P, 0] + noise[0]
    y_variance = track.filter[P, 3] + noise[1]
    width_variance = track.filter[P + 1, 0] + noise[2]
    height_variance = track.filter[P + 1, 3] + noise[3]
    put(track.precision, (1 / x_variance, 1 / y_variance, 1 / width_variance, 1 / height_variance))
    track.spread_cost = model.spread_weight / 2 * math.log(x_variance * y_variance / (noise[0] * noise[1]))

    # A box of the track's size touches this one if its centre is within reach.
    x, y, width, height = four(track.filter[VALUE])
    reach_x = REACH * min(math.sqrt(x_variance), max(width, height))
    reach_y = REACH * min(math.sqrt(y_variance), max(width, height))
    put(track.box, around(x, y, max(2 * reach_x - width, width / 2), max(2 * reach_y - height, height / 2)))


@inner
def shift(track: Track, step: FloatArray) -> None:
    """Move a track by (2,) pixels, rightwards and downwards."""
    for axis in range(2):
        track.filter[VALUE, axis] += step[axis]
        track.box[axis] += step[axis]
        track.box[axis + 2] += step[axis]


@inner
def saving(track: Track, detection: Detection, confidence: float, model: Model) -> float:
    """How far a pair's cost is below the highest that is allowed. Exact only where that is above 0."""
    x, y, width, height = four(track.filter[VALUE])
    left = model.max_cost - track.spread_cost
    left -= model.overlap_weight * (1.0 - iou(around(x, y, width, height), four(detection.box)))
    left -= model.score_weight * abs(confidence - track.confidence)
    left -= model.weak_weight * max(1.0 - confidence, 0.0)
    if left <= 0.0:
        return float(left)
    # Dividing by the ratio of the sizes makes a box of twice the size as unlikely as one of half.
    size_error = (detection.centred[2] - width) ** 2 * track.precision[2] * width / detection.centred[2]
    size_error += (detection.centred[3] - height) ** 2 * track.precision[3] * height / detection.centred[3]
    error = _position_error(track, detection) + model.size_weight * size_error
    return float(left - error_cost(error))


@inner
def error_cost(error: float) -> float:
    """The cost of a squared Mahalanobis distance, under Student's t in four dimensions."""
    return (FREEDOM + 4) / 2 * math.log(1.0 + error / FREEDOM)


@inner
def correct(track: Track, detection: Detection, confidence: float, model: Model) -> None:
    """Take in a detection. A track whose errors are larger than expected gets more *agitation*, and so more noise."""
    surprise = _position_error(track, detection) / 2
    track.agitation += AGITATION_UPDATE * (min(surprise * track.agitation, MOST_AGITATION) - track.agitation)
    centred = four(detection.centred)
    doubt = 1.0 + model.doubt * max(1.0 - confidence, 0.0)
    filter.correct(track.filter, centred, _noise(centred, model.jitter * doubt**2, model))
    track.confidence += CONFIDENCE_UPDATE * (confidence - track.confidence)


@inner
def _position_error(track: Track, detection: Detection) -> float:
    """The squared Mahalanobis distance of the centres."""
    right = detection.centred[0] - track.filter[VALUE, 0]
    down = detection.centred[1] - track.filter[VALUE, 1]
    return float(right**2 * track.precision[0] + down**2 * track.precision[1])


@inner
def _noise(centred: Four, variance: float, model: Model) -> Four:
    """A variance for a box of size 1, scaled to this one."""
    across = variance * max(centred[2], LEAST_SIZE) ** 2
    down = variance * max(centred[3], LEAST_SIZE) ** 2 * model.height_noise
    return across, down, across, down
