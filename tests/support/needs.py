"""What to do about a test that lacks a program, a namespace or a data set."""

import os

import pytest

STRICT = "TRACKTUNE_TEST_STRICT"


def require(is_available, what):
    """Skip the test without `what`. In CI, which sets TRACKTUNE_TEST_STRICT, fail it instead."""
    if is_available:
        return
    if os.environ.get(STRICT) == "1":
        pytest.fail(f"needs {what} ({STRICT} forbids skipping)", pytrace=False)
    pytest.skip(f"needs {what}")
