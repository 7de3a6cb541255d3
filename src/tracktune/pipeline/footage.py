"""Checks the image size and the frame rate that a program gives for its video."""

import math
from numbers import Real
from typing import Any

import numpy as np

from tracktune.core.errors import InputError, quoted


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value) and float(value) > 0


def checked_size(size: Any) -> tuple[int, int]:
    """Width and height as integers, from any pair of whole numbers above 0."""
    sides = list(size) if np.iterable(size) else []
    if len(sides) != 2 or not all(_is_positive(side) and side == int(side) for side in sides):
        raise InputError(f"size is {quoted(size)}. It must be (width, height) in whole pixels, such as (1920, 1080).")
    return int(sides[0]), int(sides[1])


def checked_rate(rate: Any) -> float:
    """Frames per second as a float, from any finite number above 0."""
    if not _is_positive(rate):
        raise InputError(f"rate is {quoted(rate)}. It must be the frames per second, above 0. Leave it out if unknown.")
    return float(rate)
