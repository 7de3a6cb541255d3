"""YAML that would take forever, or break the code that reads it, is refused with its line."""

from pathlib import Path

import pytest
import yaml

import tracktune
from tests.support import scenes
from tracktune import InputError
from tracktune.pipeline.documents import parse_yaml


def bomb(first, repeat):
    """Twelve lines, each of which stands for nine of the one before."""
    lines = [f"a0: &a0 {first}"]
    for level in range(1, 12):
        aliases = ", ".join([f"*a{level - 1}"] * 9)
        lines.append(f"a{level}: &a{level} {repeat.format(aliases)}")
    return "\n".join(lines)


ALIAS_BOMB = bomb("[x]", "[{}]")
HUGE = "9" * 5000
ALIAS_CHAIN = "a0: &a0 []\n" + "".join(f"a{level + 1}: &a{level + 1} [*a{level}]\n" for level in range(2000))

REFUSED = {
    "aliases": (ALIAS_BOMB, "line 7: with .a5, the aliases stand for more than 1,000,000 characters"),
    "merges": (bomb("{x: 1}", "{{<<: [{}]}}"), "line 7: with .a5, the aliases stand for more than"),
    "long text": (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 100}]", "line 2: with .a, the aliases"),
    "list in itself": ("a: &a [1, *a]", "line 1: .a is inside the value that it stands for"),
    "merged into itself": ("a: &a\n  <<: *a", "line 2: .a is inside the value"),
    "deep": ("a: " + "[" * 5000, "line 1: lists and mappings are nested more than 64 deep"),
    "deep by aliases": (ALIAS_CHAIN, "line 64: lists and mappings are nested"),
    "integer": (f"a: 1\nb: -{HUGE}", "line 2: a number has 5,000 digits; the limit is 100. Shorten it"),
    "integer key": (f"? {HUGE}\n: 1", "line 1: a number has 5,000 digits"),
    "float": ("a: 1.0e+999", "line 1: a number is beyond the range of a float"),
    "sexagesimal float": (f"a: 1{':59' * 500}.0", "line 1: a number is beyond the range of a float"),
    "no float": ("a: !!float x", "line 1: 'x' cannot be read as !!float"),
    "empty float": ("a: !!float ''", "line 1: '' cannot be read as !!float"),
    "no bool": ("a: !!bool x", "line 1: 'x' cannot be read as !!bool"),
    "list as integer": ("a: !!int [1]", "line 1: not valid YAML: expected a scalar"),
    "list as date": ("a: !!timestamp [1]", "line 1: not valid YAML: expected a scalar"),
    "text as mapping": ("a: !!map x", "line 1: not valid YAML: expected a mapping"),
    "binary": ("a: !!binary aGk=", "line 1: the tag !!binary is not supported"),
    "set": ("a: !!set {x}", "line 1: the tag !!set is not supported"),
    "python": ("a: !!python/tuple [1]", "line 1: the tag !!python/tuple is not supported"),
    "list as key": ("a: 1\n[1]: 2", "line 2: a list or a mapping stands where a key belongs"),
    "null character": ('a: "x\\0"', "line 1: .* is not a character that text may have"),
    "surrogate": ('a: "\\ud800"', "line 1: .* is not a character that text may have"),
    "no character": ('a: "\\UFFFFFFFF"', "line 1: not valid YAML: a number is out of range"),
    "version": (f"%YAML 1.{HUGE}\n---\na: 1", "line 1: not valid YAML: a number is out of range"),
    "key twice": ("a: 1\na: 2", "line 2: not valid YAML: a is given twice"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_it_is_refused_with_its_line(case):
    text, message = REFUSED[case]
    with pytest.raises(InputError, match=f"^my.yaml, {message}"):
        parse_yaml(text, "my.yaml")


def test_anchors_aliases_and_merges_are_read_as_pyyaml_reads_them():
    text = """
    base: &base {sigma_l: &scores [0.1, 0.2], t_min: 1}
    trackers:
      - space: &strict {<<: *base, t_min: 5}
    other: {<<: [*strict, {nms_t: !!float 1}], sigma_h: *scores, label: !!str 1, most: .inf}
    """
    assert parse_yaml(text, "my.yaml") == yaml.safe_load(text)


@pytest.mark.parametrize("start", ["0x", "0b", "0", "1_", "1:1:"])
def test_integers_in_other_notations_stay_text_however_long(start):
    text = start + "1" * 5000
    assert parse_yaml(f"[{text}, !!int x]", "my.yaml") == [text, "x"]


@pytest.mark.parametrize("value", [2**63, -(2**63), str(10**400), 10**5000], ids=["above", "below", "as text", "huge"])
def test_a_parameter_beyond_64_bits_is_refused(value):
    class Unlimited(tracktune.Params):
        seed: int = 0

    with pytest.raises(InputError, match=r"params\.seed is .*: a whole number must be within"):
        Unlimited.checked({"seed": value}, "params.", "unlimited")


@pytest.mark.parametrize(
    ("text", "message"),
    [(ALIAS_BOMB, "line 7: with *a5"), (f"a: {HUGE}", "line 1: a number has")],
    ids=["aliases", "integer"],
)
def test_specs_configs_references_and_objectives_are_all_checked(text, message, refused):
    data = scenes.write_streets("data", count=1)
    Path("bad.yaml").write_text(text)
    assert f"bad.yaml, {message}" in refused("search", "bad.yaml")
    assert f"bad.yaml, {message}" in refused("track", "bad.yaml", data, "-o", "results")
    spec = scenes.write_spec(data, trackers=[{"tracker": "iou", "references": ["bad.yaml"]}])
    assert f"bad.yaml, {message}" in refused("search", spec)
    tracktune.run_search(scenes.write_spec(data, {"t_min": 1}), workers=0)
    assert f"--objective, {message}" in refused("report", "test", "--objective", text)
