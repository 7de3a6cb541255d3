"""The examples in the docstrings of the interface for plug-ins."""

import doctest

import pytest

from tracktune.trackers import params
from tracktune.trackers.plugins import interface


@pytest.mark.parametrize("module", [params, interface], ids=lambda module: module.__name__)
def test_the_examples_give_what_they_show(module):
    result = doctest.testmod(module)
    assert result.attempted > 0
    assert result.failed == 0
