"""counts.db is a cache: damage costs time, and never changes a result."""

import os
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_table
from tests.support.needs import require
from tests.support.own_code import KEEPS_ALL, runs, search, write, write_plugin
from tests.support.processes import PROGRAM

pytestmark = pytest.mark.usefixtures("unlogged")

DATABASE = Path("tracktune-store/counts.db")


def first_value(table, column):
    with closing(sqlite3.connect(DATABASE)) as connection:
        (value,) = connection.execute(f"SELECT CAST({column} AS BLOB) FROM {table} ORDER BY rowid").fetchone()
    return value


def flip_a_bit(value, occurrence, bit):
    """In the middle of one of the places where the file has these bytes."""
    data = bytearray(DATABASE.read_bytes())
    places = [place for place in range(len(data)) if data.startswith(value, place)]
    data[places[occurrence] + len(value) // 2] ^= bit
    DATABASE.write_bytes(data)


@pytest.mark.parametrize(
    ("table", "column", "occurrence", "bit"),
    [
        ("pieces", "data", 0, 1),
        ("pieces", "checksum", 0, 128),
        ("pieces", "trial", 0, 1),
        ("pieces", "trial", -1, 1),
        ("pieces", "keep", 0, 1),
        ("pieces", "sources", 0, 1),
        ("parts", "key", -1, 1),
        ("parts", "key", -2, 128),
    ],
)
def test_a_flipped_bit_changes_no_result_and_is_mended(streets, table, column, occurrence, bit):
    write("own/helper.py", KEEPS_ALL)
    name = write_plugin(top="import helper")
    sound = shutil.copy(search(streets, name).table, "sound.parquet")
    flip_a_bit(first_value(table, column), occurrence, bit)
    assert_same_table(sound, search(streets, name).table)
    runs()
    assert_same_table(sound, search(streets, name).table)
    assert not runs()


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE parts SET data = CAST(substr(data, 1, length(data) - 1) || 'A' AS BLOB)",
        "UPDATE pieces SET data = (SELECT data FROM pieces ORDER BY rowid LIMIT 1)",
        "UPDATE pieces SET depth = depth + 1",
    ],
)
def test_damaged_rows_are_replaced(streets, damage):
    spec = scenes.write_spec(streets)
    sound = shutil.copy(tracktune.run_search(spec, workers=0).table, "sound.parquet")
    with closing(sqlite3.connect(DATABASE, isolation_level=None)) as connection:
        query = "SELECT checksum, data FROM pieces UNION ALL SELECT key, data FROM parts"
        rows = sorted(connection.execute(query))
        connection.execute(damage)
        assert_same_table(sound, tracktune.run_search(spec, workers=0).table)
        assert sorted(connection.execute(query)) == rows


def test_a_file_that_is_no_database_gets_one_message(streets, refused):
    write(DATABASE, "no database" * 100)
    assert "Remove it" in refused("search", scenes.write_spec(streets))


@pytest.mark.parametrize("database", ["present", "released", "absent"])
def test_a_read_only_store_is_ranked_anew_with_every_metric(streets, database):
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    require(not as_user or shutil.which("setpriv"), "setpriv, to keep root from writing")
    tracktune.run_search(scenes.write_spec(streets), workers=0)
    shutil.copytree("tracktune-store", "writable")
    if database != "present":
        DATABASE.unlink()
    if database == "released":
        with tarfile.open(scenes.REPOSITORY / "tests/stores/format-1.tar.xz") as archive:
            DATABASE.write_bytes(archive.extractfile("store/counts.db").read())
    subprocess.run(["chmod", "-R", "a-w", "tracktune-store"], check=True)
    command = [*as_user, PROGRAM, "report", "test", "--format", "csv", "--objective", "Precision"]
    report = subprocess.run(command, capture_output=True, text=True, check=False)
    subprocess.run(["chmod", "-R", "u+w", "tracktune-store"], check=True)
    assert (report.returncode, report.stderr) == (0, "")
    assert (
        report.stdout.splitlines()
        == tracktune.report("test", "csv", objective="Precision", store="writable").splitlines()
    )
