"""The run-length decoder against pycocotools' encoder, and moving masks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tracktune.core import masks


@given(st.lists(st.integers(1, 3000), min_size=2, max_size=12))
def test_a_code_is_sound_only_for_its_own_number_of_pixels(runs):
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs)[:, None]
    mask = masks.encode(pixels)
    assert masks.is_sound(mask)
    assert not masks.is_sound(mask | {"size": [sum(runs) + 1, 1]})


@pytest.mark.parametrize(
    "code", [b"4P", b"4 ", b"5O", b"TPPPPPP0"], ids=["cut short", "no digit", "negative run", "number too long"]
)
def test_a_malformed_code_is_not_sound_even_if_it_adds_up(code):
    assert masks.is_sound({"size": [2, 2], "counts": b"4"})
    assert not masks.is_sound({"size": [2, 2], "counts": code})


def test_a_moved_mask_is_cut_at_the_border():
    mask = masks.encode(np.array([[1, 1, 0], [0, 1, 1]], bool))
    assert masks.decode(masks.moved(mask, right=1, down=-1)).tolist() == [[0, 0, 1], [0, 0, 0]]
    assert masks.decode(masks.moved(mask, right=-1, down=1)).tolist() == [[0, 0, 0], [1, 0, 0]]
    assert masks.moved(mask, right=3, down=0) is None
