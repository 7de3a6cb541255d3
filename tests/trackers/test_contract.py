"""What every tracker must do, built in or not."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_figures, assert_same_table, figures_of, table_rows, tracked
from tests.support.live import as_streamed, columns_of, streamed
from tests.support.scenes import BOX, CLASS, FRAME, ID, REPOSITORY
from tracktune import Data
from tracktune.core.frame_sources import open_frames
from tracktune.trackers.registry import BUILT_IN, find_tracker

PLUGINS = [f"{REPOSITORY}/trackers/centroid.py:Centroid", "tests.support.plugins:Shifted"]
TRACKERS = [*BUILT_IN, *PLUGINS]
LIVE_TRACKERS = [name for name in TRACKERS if not find_tracker(name).load().looks_ahead]


def short_name(tracker):
    return tracker.split(":")[-1]


@pytest.fixture(params=TRACKERS, ids=short_name)
def tracker(request):
    return request.param


@pytest.fixture
def run(tracker, filmed):
    return lambda rows: tracked(rows, tracker, frames=filmed / "frames/street-1")


@pytest.fixture
def detections(filmed):
    return scenes.read_rows(filmed / "det/jumpy/street-1.txt")


def test_its_output_is_sound_and_repeatable(run, detections):
    output = run(detections)
    assert len(np.unique(output[:, [FRAME, ID]], axis=0)) == len(output) > 100
    assert np.isfinite(output).all()
    assert (output[:, BOX][:, 2:] > 0).all()
    assert set(output[:, FRAME]) <= set(range(1, 91))
    np.testing.assert_array_equal(run(detections), output)


def test_a_still_object_is_one_track(run):
    output = run(np.array([(frame, -1, 50, 50, 30, 60, 0.95) for frame in range(1, 21)]))
    assert set(output[:, ID]) == {1}
    assert len(output) >= 15


def test_no_detections_give_no_tracks(run):
    assert len(run(np.empty((0, 7)))) == 0


@pytest.mark.parametrize("tracker", LIVE_TRACKERS, ids=short_name)
def test_if_it_says_that_it_runs_live_the_future_changes_no_link(run, detections):
    def tracks_up_to_frame_40(output):
        """Each track as the frames and the corners of its boxes."""
        early = output[output[:, FRAME] <= 40]
        tracks = [early[early[:, ID] == identity] for identity in np.unique(early[:, ID])]
        return {tuple(map(tuple, track[:, [FRAME, 2, 3]])) for track in tracks}

    without_future = run(detections[detections[:, FRAME] <= 40])
    with_future = run(detections)
    assert tracks_up_to_frame_40(without_future) <= tracks_up_to_frame_40(with_future)


@pytest.mark.parametrize("classes", ["none", "apart", "merged"])
@pytest.mark.parametrize("tracker", LIVE_TRACKERS, ids=short_name)
def test_if_it_says_that_it_runs_live_frame_by_frame_gives_what_tracking_online_gives(
    tracker, classes, filmed, detections
):
    detections = detections[:, :CLASS]
    if classes != "none":
        category = np.random.default_rng(0).choice([0, 2, 5], len(detections), p=[0.7, 0.2, 0.1])
        detections = np.column_stack([detections, category])
    params = {"t_min": 3} if "t_min" in find_tracker(tracker).load().Params.model_fields else {}
    provenance = {"merge_classes": classes == "merged"}
    config = {"tracker": tracker, "online": True, "params": params, "provenance": provenance}
    frames = open_frames(filmed / "frames/street-1")
    whole = tracktune.track_detections(config, columns_of(detections), size=frames.size, frames=frames.path)
    live = tracktune.OnlineTracker(config, rate=frames.rate)
    output = streamed(live, detections, length=int(detections[:, FRAME].max()), read=frames.reader())
    assert len(output) > 50
    np.testing.assert_array_equal(output, as_streamed(whole))


def test_its_default_space_is_searched_resumed_and_exported(tracker, filmed, cli):
    spec = scenes.write_spec(filmed, None, tracker, sampler={"name": "random", "trials": 3}, metrics=["hota"])
    data = Data(filmed, detectors=("jumpy",))
    options = {"detectors": ("jumpy",), "workers": 0}
    result = tracktune.run_search(spec, **options)
    rows = table_rows(result)
    names = find_tracker(tracker).load().Params.model_fields
    assert (result.failed, len(rows)) == (0, result.points)
    for row in (rows[0], rows[-1]):
        scored = tracktune.evaluate(data, config={"tracker": tracker, "params": {name: row[name] for name in names}})
        assert_same_figures(scored.metrics, figures_of(row))
    assert_same_table(shutil.copy(result.table, "first.parquet"), tracktune.run_search(spec, **options).table)
    cli("export", "test", "-o", "elsewhere/best.yaml")
    tracktune.track(Path("elsewhere/best.yaml"), data, "results")
    assert_same_figures(tracktune.evaluate(data, "results").metrics, result.best[0].metrics)
