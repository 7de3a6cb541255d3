"""The Kalman filter of every online tracker: four values that move at constant velocity, and are measured directly.

A tracker says what the values are, such as a box's centre and size, and how noisy each is. The first two values are
filtered together, and so are the last two, because a camera that rolls mixes x with y and width with height. Without
that, each matrix below is diagonal, and this is four filters of one value.

For one pair, x are the values and v their rates. P = cov(x, x), C = cov(x, v) and Q = cov(v, v) are 2 x 2 matrices.
The textbook equations then come to:

    predict:  x += v      P += C + C' + Q + noise      C += Q      Q += noise
    correct:  S = P + noise      K = P / S      G = C' / S      e = measurement - x
              x += K e    v += G e    P -= K P    C -= K C    Q -= G C
"""

from tracktune.core.arrays import FloatArray, wide
from tracktune.core.compiled import inner

Four = tuple[float, float, float, float]
"""A number for each of the filter's values, or a 2 x 2 matrix row by row."""

SHAPE = (8, 4)
"""A filter is an array with these rows: the values, their rates, and P, C and Q of each pair."""
VALUE = 0
RATE = 1
P = 2
C = 4
Q = 6


@inner
def four(numbers: FloatArray) -> Four:
    """The first four items of a flat array."""
    return numbers[0], numbers[1], numbers[2], numbers[3]


@inner
def put(numbers: FloatArray, values: Four) -> None:
    """Write the first four items of a flat array."""
    numbers[0], numbers[1], numbers[2], numbers[3] = values


@inner
def start(state: FloatArray, measurement: Four, value_variance: Four, rate_variance: Four) -> None:
    """Begin at rest, at the measurement."""
    put(state[VALUE], measurement)
    put(state[RATE], (0.0, 0.0, 0.0, 0.0))
    for pair in range(2):
        put(state[P + pair], _diagonal(value_variance, pair))
        put(state[C + pair], (0.0, 0.0, 0.0, 0.0))
        put(state[Q + pair], _diagonal(rate_variance, pair))


@inner
def predict(state: FloatArray, value_noise: Four, rate_noise: Four) -> None:
    """Move on by one frame. The noises are variances."""
    put(state[VALUE], _plus(four(state[VALUE]), four(state[RATE])))
    for pair in range(2):
        c = four(state[C + pair])
        q = four(state[Q + pair])
        growth = _plus(_plus(_plus(c, _transposed(c)), q), _diagonal(value_noise, pair))
        put(state[P + pair], _plus(four(state[P + pair]), growth))
        put(state[C + pair], _plus(c, q))
        put(state[Q + pair], _plus(q, _diagonal(rate_noise, pair)))


@inner
def correct(state: FloatArray, measurement: Four, noise: Four) -> None:
    """Take in a measurement whose errors have these variances."""
    for pair in range(2):
        p = four(state[P + pair])
        c = four(state[C + pair])
        s_inverse = _inverse(_plus(p, _diagonal(noise, pair)))
        k = _times(p, s_inverse)
        g = _times(_transposed(c), s_inverse)
        x = 2 * pair
        y = x + 1
        measured = _diagonal(measurement, pair)
        error_x = measured[0] - state[VALUE, x]
        error_y = measured[3] - state[VALUE, y]
        state[VALUE, x] += k[0] * error_x + k[1] * error_y
        state[VALUE, y] += k[2] * error_x + k[3] * error_y
        state[RATE, x] += g[0] * error_x + g[1] * error_y
        state[RATE, y] += g[2] * error_x + g[3] * error_y
        put(state[P + pair], _symmetric(_minus(p, _times(k, p))))
        put(state[C + pair], _minus(c, _times(k, c)))
        put(state[Q + pair], _symmetric(_minus(four(state[Q + pair]), _times(g, c))))


@inner
def slow_down(state: FloatArray, share: float) -> None:
    """Keep only a share of the first two values' rates."""
    state[RATE, 0] *= share
    state[RATE, 1] *= share
    for entry in range(4):
        state[C, entry] *= share
        state[Q, entry] *= share * share


@inner
def follow_camera(state: FloatArray, warp: FloatArray) -> None:
    """Apply a (2, 3) affine warp of the image to a filter of centre and size. Sizes take its absolute values."""
    _transform(state, wide(0), (warp[0, 0], warp[0, 1], warp[1, 0], warp[1, 1]))
    _transform(state, wide(1), (abs(warp[0, 0]), abs(warp[0, 1]), abs(warp[1, 0]), abs(warp[1, 1])))
    state[VALUE, 0] += warp[0, 2]
    state[VALUE, 1] += warp[1, 2]


@inner
def copy(source: FloatArray, target: FloatArray) -> None:
    """Make one filter the same as another."""
    for row in range(SHAPE[0]):
        put(target[row], four(source[row]))


@inner
def _transform(state: FloatArray, pair: int, matrix: Four) -> None:
    for row in (VALUE, RATE):
        x = state[row, 2 * pair]
        y = state[row, 2 * pair + 1]
        state[row, 2 * pair] = matrix[0] * x + matrix[1] * y
        state[row, 2 * pair + 1] = matrix[2] * x + matrix[3] * y
    for row in (P + pair, C + pair, Q + pair):
        put(state[row], _times(_times(matrix, four(state[row])), _transposed(matrix)))


@inner
def _diagonal(values: Four, pair: int) -> Four:
    if pair == 0:
        return values[0], 0.0, 0.0, values[1]
    return values[2], 0.0, 0.0, values[3]


@inner
def _plus(a: Four, b: Four) -> Four:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@inner
def _minus(a: Four, b: Four) -> Four:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]


@inner
def _times(a: Four, b: Four) -> Four:
    return a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3], a[2] * b[0] + a[3] * b[2], a[2] * b[1] + a[3] * b[3]


@inner
def _transposed(a: Four) -> Four:
    return a[0], a[2], a[1], a[3]


@inner
def _symmetric(a: Four) -> Four:
    """Rounding must not pull the two halves of a covariance apart, since that error can grow."""
    return a[0], a[1], a[1], a[3]


@inner
def _inverse(a: Four) -> Four:
    scale = 1.0 / (a[0] * a[3] - a[1] * a[2])
    return a[3] * scale, -a[1] * scale, -a[2] * scale, a[0] * scale
