"""One of Ultralytics' tracker files is a config."""

from pathlib import Path

import pytest

import tracktune
from tests.support import scenes
from tracktune import Config, InputError

KEYS = {
    "track_high_thresh": 0.55,
    "track_low_thresh": 0.15,
    "new_track_thresh": 0.65,
    "track_buffer": 4,
    "match_thresh": 0.75,
    "fuse_score": False,
}
BYTETRACK = {"tracker_type": "bytetrack", **KEYS}
NATIVE = {"tracker": "ultralytics-bytetrack", "params": KEYS}


def test_a_file_or_a_mapping_gives_what_the_same_setting_of_ours_gives(streets, cli):
    path = scenes.write_yaml("theirs.yaml", BYTETRACK)
    ran = cli("eval", streets, "--config", path, "--json")
    assert "theirs.yaml" not in ran.err
    assert ran.json["metrics"] == tracktune.evaluate(streets, config=NATIVE).metrics
    assert ran.json["metrics"] != tracktune.evaluate(streets, config={"tracker": "ultralytics-bytetrack"}).metrics
    assert Config.of(BYTETRACK) == Config.of(NATIVE)


def test_it_is_a_reference_in_a_spec(streets, unlogged):
    scenes.write_yaml("deployed.yaml", BYTETRACK)
    entry = {"tracker": "ultralytics-bytetrack", "space": {"track_buffer": [9]}, "references": ["deployed.yaml"]}
    (reference,) = tracktune.run_search(scenes.write_spec(streets, trackers=[entry]), workers=0).best[0].references
    assert reference.published.name == "deployed"
    assert reference.value == pytest.approx(tracktune.evaluate(streets, config=NATIVE).metrics["MOTA"])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tracker_type": "botsort", "with_reid": True}, "with_reid is True"),
        ({"tracker_type": "tracktrack", "gmc_method": "orb"}, "gmc_method is 'orb'"),
        ({"tracker_type": "deepocsort"}, "tracker_type is 'deepocsort'"),
        ({"tracker_type": ["bytetrack"]}, "tracker_type is ['bytetrack']"),
        ({"tracker_type": "bytetrack", "track_bufer": 5}, "Did you mean track_buffer?"),
        ({"tracker_type": "bytetrack", "track_buffer": -1}, "track_buffer is -1"),
        ({**BYTETRACK, "tracker": "iou"}, "Keep one form"),
        ({**BYTETRACK, "tracktune": {"conf": 2}}, "tracktune.conf is 2"),
        ({**BYTETRACK, "tracktune": {"cnof": 0.2}}, "tracktune.cnof is not a key"),
        ({**BYTETRACK, "tracktune": 0.2}, "tracktune must have keys"),
    ],
)
def test_what_is_not_reproduced_is_refused_by_name(streets, refused, keys, message):
    error = refused("track", scenes.write_yaml("theirs.yaml", keys), streets, "-o", "results")
    assert error.startswith("Error: theirs.yaml")
    assert message in error
    assert not Path("results").exists()


def test_the_name_of_a_file_that_the_library_ships_gets_a_way_out(streets, refused):
    assert "`tracker: ultralytics-botsort`" in refused("eval", streets, "--config", "botsort.yaml")


def test_an_older_file_loads_with_a_warning_for_what_it_lacks_and_what_is_ignored(caplog):
    older = {key: value for key, value in BYTETRACK.items() if key != "fuse_score"} | {"mot20": False}
    assert Config.of(older).params == Config.of(BYTETRACK | {"fuse_score": True}).params
    ignored, lacking = caplog.messages
    assert "ignoring mot20" in ignored
    assert lacking.endswith("Using the defaults: fuse_score: True.")


def test_keys_that_the_library_does_not_need_may_be_left_out(caplog):
    needed = {"track_high_thresh": 0.5, "track_low_thresh": 0.2, "track_buffer": 9, "with_reid": False}
    assert Config.of({"tracker_type": "tracktrack", **needed}).params.min_track_len == 3
    assert Config.of({"tracker_type": "ocsort", **KEYS}).params.delta_t == 3
    assert not caplog.messages


def test_conf_among_the_keys_is_applied_with_a_warning_that_the_library_ignores_it(caplog):
    assert Config.of(BYTETRACK | {"tracktune": {"conf": 0.3}}).params.conf == 0.3
    assert not caplog.messages
    assert Config.of(BYTETRACK | {"conf": 0.4}).params.conf == 0.4
    assert "does not read conf=0.4" in caplog.text


@pytest.mark.parametrize("footage", [{"rate": 0}, {"rate": float("nan")}, {"size": (640,)}, {"size": "640x480"}])
def test_track_detections_refuses_an_impossible_size_or_rate(footage):
    detections = {"frame": [1], "left": [0], "top": [0], "width": [9], "height": [9], "score": [0.9]}
    with pytest.raises(InputError, match=f"^{next(iter(footage))} is"):
        tracktune.track_detections(BYTETRACK, detections, **footage)
