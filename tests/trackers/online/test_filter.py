"""The filter against the textbook's 8 x 8 matrices."""

import numba
import numpy as np
from scipy.linalg import block_diag

from tracktune.trackers.online import filter

MOTION = np.eye(8) + np.eye(8, k=4)
MEASURED = np.eye(4, 8)


@numba.njit
def filtered(measurements, variances, warps):
    state = np.empty(filter.SHAPE)
    noise = filter.four(variances[0]), filter.four(variances[1]), filter.four(variances[2])
    filter.start(state, filter.four(measurements[0]), noise[0], noise[1])
    for frame in range(1, len(measurements)):
        filter.predict(state, noise[0], noise[1])
        filter.follow_camera(state, warps[frame])
        filter.correct(state, filter.four(measurements[frame]), noise[2])
    return state[:2].copy()


def test_it_is_a_kalman_filter_even_when_the_camera_rolls():
    random = np.random.default_rng(0)
    measurements = random.uniform(50, 60, (40, 4))
    variances = random.uniform(0.1, 4, (3, 4))
    warps = np.eye(2, 3) + random.normal(0, 0.05, (40, 2, 3))

    mean = np.concatenate([measurements[0], np.zeros(4)])
    process_noise = np.diag(variances[:2].ravel())
    covariance = process_noise
    for measurement, warp in zip(measurements[1:], warps[1:], strict=True):
        linear = warp[:, :2]
        camera = block_diag(linear, abs(linear), linear, abs(linear))
        mean = camera @ MOTION @ mean + np.concatenate([warp[:, 2], np.zeros(6)])
        covariance = camera @ (MOTION @ covariance @ MOTION.T + process_noise) @ camera.T
        gain = covariance @ MEASURED.T @ np.linalg.inv(MEASURED @ covariance @ MEASURED.T + np.diag(variances[2]))
        mean = mean + gain @ (measurement - MEASURED @ mean)
        covariance = covariance - gain @ MEASURED @ covariance
    np.testing.assert_allclose(filtered(measurements, variances, warps).ravel(), mean, rtol=1e-9)
