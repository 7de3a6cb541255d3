"""The progress display, on a clock that only the test moves."""

import queue

import pytest

from tracktune.cli import progress
from tracktune.cli.progress import Meter, progress_display
from tracktune.core import clock
from tracktune.results.progress import BestSoFar, Progress

BEST = BestSoFar(label="iou", detector="SDP", objective="MOTA", value=61.256, params={"t_min": 3})


def reached(points, total=1000, share=None, best=()):
    return Progress(points=points, total=total, share=points / total if share is None else share, best=list(best))


@pytest.fixture
def set_clock(monkeypatch):
    return lambda seconds: monkeypatch.setattr(clock, "now", lambda: seconds)


@pytest.fixture
def status_at(set_clock):
    meter = Meter()

    def status(seconds, progress):
        set_clock(seconds)
        return meter.status(progress)

    return status


def test_the_rate_and_the_time_left_follow_from_the_points_since_the_start(status_at):
    assert status_at(100, reached(0)) == "0%: 0 of 1,000 points"
    assert status_at(104, reached(10)) == "1%: 10 of 1,000 points, 2.5 a second, 0:06:36 left"
    assert status_at(110, reached(500)) == "50%: 500 of 1,000 points, 50 a second, 0:00:10 left"
    assert status_at(112, reached(1000)) == "100%: 1,000 of 1,000 points; summing up"


def test_points_that_were_there_at_the_start_do_not_count_towards_the_rate(status_at):
    status_at(0, reached(900))
    assert status_at(10, reached(910)).endswith("1.0 a second, 0:01:30 left")


def test_the_rate_is_that_of_the_last_fifteen_seconds(status_at):
    status_at(0, reached(0))
    status_at(5, reached(500))
    assert status_at(15, reached(600)).endswith("40 a second, 0:00:10 left")
    assert status_at(20, reached(650)).endswith("10.0 a second, 0:00:35 left")


def test_a_task_that_outlasts_those_seconds_still_gives_a_rate(status_at):
    status_at(0, reached(0))
    assert status_at(600, reached(100)).endswith("0.2 a second, 1:30:00 left")


def test_under_a_time_budget_the_time_left_is_that_of_the_budget(status_at):
    status_at(0, reached(0))
    assert status_at(15, reached(30, share=15 / 60)) == "25%: 30 of 1,000 points, 2.0 a second, 0:00:45 left"


@pytest.mark.parametrize(("seconds", "points"), [(10, 100), (0, 200)], ids=["no new points", "no time"])
def test_there_is_no_rate_without_new_points_and_time(status_at, seconds, points):
    status_at(0, reached(100))
    assert status_at(seconds, reached(points)).endswith("of 1,000 points")


def test_without_a_terminal_lines_keep_coming_while_no_progress_does(set_clock, monkeypatch):
    lines = queue.Queue()
    monkeypatch.setattr(progress, "note", lines.put)
    monkeypatch.setattr(progress, "LINE_EVERY_SECONDS", 0.001)
    with progress_display() as on_progress:
        set_clock(0)
        on_progress(reached(0))
        set_clock(10)
        on_progress(reached(100, best=[BEST]))
        while (line := lines.get(timeout=120)) == "0%: 0 of 1,000 points":
            pass
        assert line == "10%: 100 of 1,000 points, 10.0 a second, 0:01:30 left; best so far: 61.26 (iou on SDP)"
        assert lines.get(timeout=120) == line


@pytest.mark.parametrize(
    ("best", "lines"),
    [([], []), ([BEST], ["Best so far:", "  iou on SDP: MOTA 61.26  t_min=3"])],
)
def test_an_interrupted_search_says_what_it_had_found(capsys, monkeypatch, best, lines):
    monkeypatch.setattr(progress, "LINE_EVERY_SECONDS", None)  # wait for ever

    def search():
        with progress_display() as on_progress:
            on_progress(reached(100, best=best))
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search()
    assert capsys.readouterr().err.splitlines() == ["Interrupted. The same command resumes the search.", *lines]
