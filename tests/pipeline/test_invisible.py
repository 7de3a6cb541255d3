"""An invisible character is named where it makes a spec or a config wrong, and only there."""

import pytest

from tracktune.core.errors import InputError
from tracktune.pipeline.documents import parse_yaml


@pytest.mark.parametrize(
    ("text", "line", "name"),
    [
        ("tracker:\xa0 iou\nparams:\n  t_min: 1\n", 1, "no-break space"),
        ("tracker:\xa0iou\n", 1, "no-break space"),
        ("tracker: iou\nparams:\n\xa0\xa0t_min: 1\n", 3, "no-break space"),  # valid YAML, with a key of its own
        ("tracker: iou\nparams: {t_min: 1,\u202fsigma_l: 0}\n", 2, "narrow no-break space"),
        ("tracker: i\u200bou\n", 1, "zero width space"),
        ("tracker: iou\xa0# the plain one\n", 1, "no-break space"),
        ("tracker: iou\n\n\u3000\n", 3, "ideographic space"),
        ("a: 1\n\ufeffb: 2\n", 2, "zero width no-break space"),
        ("a: 1\nb: \x1b2\n", 2, "control character"),
        ("# a\xa0note\na: 'b\xa0'\nc:\n  -\xa0d\n  - e\n", 4, "no-break space"),
    ],
)
def test_it_is_named_with_its_line(text, line, name):
    with pytest.raises(InputError, match=f"a.yaml, line {line}: .* a {name} "):
        parse_yaml(text, "a.yaml")


def test_it_may_stand_in_comments_in_quotes_and_inside_names():
    text = "\ufeff# a\xa0note\na: '\xa0'\npath: at 9.41\u202fAM.mp4\n"
    assert parse_yaml(text, "a.yaml") == {"a": "\xa0", "path": "at 9.41\u202fAM.mp4"}


def test_it_is_not_blamed_for_another_mistake():
    with pytest.raises(InputError, match="not valid YAML"):
        parse_yaml("a: 'b\xa0'\nc: [1\n", "a.yaml")
