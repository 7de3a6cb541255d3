"""A damaged file of a store gives one message with the way out, and never a wrong or empty table."""

import json
import shutil
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes

NEW_OBJECTIVE = ("report", "test", "--objective", "Recall")


@pytest.fixture(scope="module")
def original(streets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("damage")
    tracktune.run_search(scenes.write_spec(streets, path=folder / "spec.yaml", log_top=0), store=folder / "store")
    return folder


@pytest.fixture
def search(original):
    """The folder of the one search in this test's own copy of the store."""
    (folder,) = Path(shutil.copytree(original / "store", "tracktune-store")).glob("searches/*")
    return folder


def edit_record(search, change):
    record = json.loads((search / "search.json").read_text())
    change(record)
    (search / "search.json").write_text(json.dumps(record))


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("name", ["counts-0.parquet", "table.parquet"])
@pytest.mark.parametrize("damage", [Path.unlink, cut_short, flip_a_bit])
def test_a_damaged_table_is_refused_and_the_search_restores_it(original, search, cli, refused, name, damage):
    report = cli(*NEW_OBJECTIVE).out
    damage(search / name)
    for words in (NEW_OBJECTIVE, ("report", "test", "--html", "r.html")):
        message = refused(*words)
        assert f"{name} is damaged" in message
        assert f"tracktune store remove {search.name}" in message
    cli("search", original / "spec.yaml")
    assert cli(*NEW_OBJECTIVE).out == report


@pytest.mark.parametrize("name", ["counts-0.parquet", "table.parquet"])
@pytest.mark.parametrize("damage", [Path.unlink, cut_short])
def test_a_record_without_checksums_still_notices(search, refused, name, damage):
    edit_record(search, lambda record: record.pop("checksums"))
    damage(search / name)
    assert f"{name} is damaged" in refused(*NEW_OBJECTIVE)


TEXTS = {
    "empty": b"",
    "cut short": b'{"format": ',
    "no object": b"[]",
    "no format": b"{}",
    "not text": b"\xff\x00\xfe",
    "a long number": b'{"format": ' + b"9" * 5000 + b"}",
    "deep": b"[" * 100_000,
}


@pytest.mark.parametrize("text", TEXTS)
def test_a_damaged_record_is_refused(search, refused, text):
    (search / "search.json").write_bytes(TEXTS[text])
    for words in (("report", "test"), ("export", "test", "-o", "best.yaml")):
        assert "search.json is damaged" in refused(*words)


@pytest.mark.parametrize("text", TEXTS)
def test_a_damaged_format_file_is_refused_and_can_be_deleted(search, cli, refused, text):
    Path("tracktune-store/format.json").write_bytes(TEXTS[text])
    assert "format.json is damaged. Delete it" in refused("report", "test")
    Path("tracktune-store/format.json").unlink()
    cli("report", "test")


@pytest.mark.parametrize(
    "change",
    [
        lambda record: record["studies"][0].update(counts_file="../../format.json"),
        lambda record: record.update(id="' OR 'a' = 'a"),
        lambda record: record.update(rules="mot99"),
        lambda record: record.update(objectives=[]),
        lambda record: record.update(studies=[]),
    ],
)
def test_a_record_whose_parts_do_not_fit_is_refused(search, refused, change):
    edit_record(search, change)
    assert "search.json is damaged" in refused("report", "test")


def test_a_damaged_search_does_not_hide_those_of_other_names(search, cli):
    other = Path(shutil.copytree(search, search.with_name("test-two-0123456789ab")))
    (other / "search.json").write_text("{")
    cli("report", "test")
