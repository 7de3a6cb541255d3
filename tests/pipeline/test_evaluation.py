"""What `eval` calls a sequence."""

from pathlib import Path

import pytest

import tracktune
from tests.support import scenes

BOX = (10, 10, 20, 40)
TRUTH = [(frame, 1, *BOX) for frame in (1, 2, 4)]
DETECTIONS = [(frame, -1, *BOX, 0.9) for frame in (1, 2, 4)]
RESULT = [(1, 1, *BOX), (2, 1, *BOX), (4, 2, *BOX)]
"""What the config makes of the detections too: the gap causes one switch."""
CONFIG = ("--config", "config.yaml")


@pytest.fixture(autouse=True)
def _one_video_with_two_detectors_in_both_layouts():
    scenes.write_config(t_min=1)
    scenes.write_rows(Path("flat/gt/a.txt"), TRUTH)
    for detector in ("DPM", "SDP"):
        scenes.write_rows(Path(f"flat/det/{detector}/a.txt"), DETECTIONS)
        scenes.write_rows(Path(f"mot/a-{detector}/gt/gt.txt"), TRUTH)
        scenes.write_rows(Path(f"mot/a-{detector}/det/det.txt"), DETECTIONS)


@pytest.mark.parametrize(
    ("words", "result_files", "names"),
    [
        (("flat", *CONFIG), [], ["DPM/a", "SDP/a"]),
        (("flat", *CONFIG, "--detector", "SDP"), [], ["a"]),
        (("flat", "results"), ["DPM/a", "SDP/a"], ["DPM/a", "SDP/a"]),
        (("flat", "results"), ["SDP/a"], ["a"]),
        (("flat", "results", "--detector", "SDP"), ["a"], ["a"]),
        (("mot", *CONFIG), [], ["a-DPM", "a-SDP"]),
        (("mot", *CONFIG, "--detector", "SDP"), [], ["a-SDP"]),
        (("mot", "results"), ["a-DPM", "a-SDP"], ["a-DPM", "a-SDP"]),
        (("mot", "results"), ["a-SDP"], ["a-SDP"]),
        (("mot", "results"), ["a"], ["a"]),
        (("mot", "results", "--detector", "SDP"), ["a"], ["a-SDP"]),
    ],
    ids=" ".join,
)
def test_the_tables_the_json_and_the_events_use_the_same_names(cli, words, result_files, names):
    for name in result_files:
        scenes.write_rows(Path(f"results/{name}.txt"), RESULT)

    document = cli("eval", *words, "--events", "--json").json
    assert list(document["sequences"]) == names
    assert [event["sequence"] for event in document["events"]] == names

    metrics, motmetrics, events = cli("eval", *words, "--events", "--motmetrics").out.split("\n\n")
    assert first_words(metrics)[1:] == [*names, "All"]
    assert first_words(motmetrics)[2:] == [*names, "OVERALL"]
    assert first_words(events)[2:] == names


def first_words(table):
    return [line.split()[0] for line in table.splitlines()]


@pytest.mark.parametrize(
    ("data", "files", "titles"),
    [
        (tracktune.Data("flat"), ["DPM/a.txt", "SDP/a.txt"], ["DPM/a", "SDP/a"]),
        (tracktune.Data("flat", detectors=("SDP",)), ["a.txt"], ["SDP/a"]),
        (tracktune.Data("mot"), ["a-DPM.txt", "a-SDP.txt"], ["a-DPM", "a-SDP"]),
    ],
)
def test_result_files_have_short_titles_and_sequences_keep_their_own(data, files, titles):
    tracktune.track("config.yaml", data, "results")
    assert sorted(path.relative_to("results").as_posix() for path in Path("results").rglob("*.txt")) == files
    assert [sequence.title for sequence, _ in tracktune.evaluate(data, "results").outputs] == titles
