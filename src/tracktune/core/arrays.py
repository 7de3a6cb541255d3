"""Array types. Kernels compile once per type, so indices are always int32 and numbers float64."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

IntArray = NDArray[np.int32]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]
AnyArray = NDArray[Any]
Image = NDArray[np.uint8]

NONE = -1
"""In an array of indices: no such item."""
EPSILON = float(np.finfo(np.float64).eps)
wide = cast(Callable[[Any], int], np.int64)
"""An int64, for arguments in kernels: numba would compile the callee again for an int32, and for each literal."""


def ints(values: ArrayLike) -> IntArray:
    """The values as kernels take indices: contiguous int32. An array that is so already is not copied."""
    return np.ascontiguousarray(values, dtype=np.int32)


def floats(values: ArrayLike) -> FloatArray:
    """The values as kernels take numbers: contiguous float64. An array that is so already is not copied."""
    return np.ascontiguousarray(values, dtype=np.float64)


def ranks(values: AnyArray) -> IntArray:
    """Renumber values as 0, 1, 2, ..., keeping their order."""
    return ints(np.unique(values, return_inverse=True)[1])


def unrolled(lengths: IntArray) -> tuple[IntArray, IntArray]:
    """For runs of these lengths laid end to end: each item's run, and its place in it, counted from 1."""
    run = np.repeat(np.arange(len(lengths)), lengths)
    run_starts = np.cumsum(lengths) - lengths
    place = np.arange(len(run)) - run_starts[run] + 1
    return ints(run), ints(place)


def round_half_away(values: FloatArray) -> FloatArray:
    """Round as MATLAB does, which the UA-DETRAC and VisDrone toolkits depend on."""
    return floats(np.copysign(np.floor(np.abs(values) + 0.5), values))
