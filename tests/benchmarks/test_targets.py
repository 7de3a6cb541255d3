"""A missed target fails the run of the benchmarks."""

import math
from pathlib import Path

import pytest

from benchmarks import __main__ as program
from benchmarks.measuring import say_against


@pytest.fixture(autouse=True)
def _benchmarks_that_measure_nothing(monkeypatch):
    Path("mot17").mkdir()
    monkeypatch.setattr(program, "DATA", Path.cwd())
    monkeypatch.setattr(program, "warm_up", lambda: None)
    benchmarks = {
        "bad.slow": lambda: say_against("speed", 4, least=5),
        "bad.large": lambda: say_against("memory", 3, most=2, unit=" GB"),
        "bad.undefined": lambda: say_against("ratio", math.nan, least=1),
        "good.fast": lambda: say_against("speed", 5, least=5),
        "good.small": lambda: say_against("memory", 0, most=0, unit=" GB"),
    }
    monkeypatch.setattr(program, "BENCHMARKS", benchmarks)


def test_misses_are_named_after_the_other_benchmarks_have_run(capsys):
    with pytest.raises(SystemExit) as ending:
        program.main([])
    assert ending.value.code.strip().splitlines() == [  # Python prints such a code, and exits with 1
        "Missed targets:",
        "  bad.slow: speed: 4.00x (target: at least 5)",
        "  bad.large: memory: 3.00 GB (target: at most 2)",
        "  bad.undefined: ratio: nanx (target: at least 1)",
    ]
    printed = capsys.readouterr().out
    assert "speed: 4.00x (target: at least 5; MISSED)" in printed
    assert "good.small" in printed


def test_only_the_chosen_benchmarks_count(capsys):
    program.main(["good"])
    assert capsys.readouterr().out.count("(target: ") == 2
    with pytest.raises(SystemExit, match=r"^\nMissed targets:\n  bad\.large: [^\n]*$"):
        program.main(["good.fast", "bad.large"])


def test_an_unknown_name_is_refused_before_anything_runs(capsys):
    with pytest.raises(SystemExit, match="No benchmark fast"):
        program.main(["good", "fast"])
    assert not capsys.readouterr().out
