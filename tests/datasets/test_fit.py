"""Files that fit their truth far better when read otherwise are refused, and the option that is named settles it."""

import re
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.scenes import BOX, FRAME
from tracktune import InputError
from tracktune.datasets.data import Data
from tracktune.datasets.dataset import Dataset
from tracktune.pipeline.results import find_results

LENGTH = 60
SIZE = (640, 480)


def walkers():
    """Six people who walk briskly through the whole clip, each in another direction."""
    random = np.random.default_rng(0)
    starts = random.uniform((130, 130), (470, 270), (6, 2))
    steps = 2 * np.column_stack([np.cos(np.arange(6)), np.sin(np.arange(6))])
    sizes = random.uniform((20, 40), (30, 60), (6, 2))
    rows = [
        [frame, person + 1, *(starts[person] + frame * steps[person]), *sizes[person], 1]
        for frame in range(1, LENGTH + 1)
        for person in range(6)
    ]
    return np.array(rows)


def write(truth=None, results=None, length=LENGTH):
    scenes.write_rows(Path("data/a/gt/gt.txt"), walkers() if truth is None else truth)
    for name in ("results/a.txt", "data/a/det/det.txt"):
        scenes.write_rows(Path(name), walkers() if results is None else results)
    scenes.write_info(Path("data/a"), length, SIZE)


def with_boxes(change):
    rows = walkers()
    rows[:, BOX] = change(*np.hsplit(rows[:, BOX], 2))
    return rows


def corners():
    return with_boxes(lambda corner, size: np.hstack([corner, corner + size]))


def centres():
    return with_boxes(lambda corner, size: np.hstack([corner + size / 2, size]))


def in_fractions(rows):
    rows[:, BOX] /= np.tile(SIZE, 2)
    return rows


def frames(first=1, last=LENGTH, step=1, numbered_from=None):
    rows = walkers()
    rows = rows[np.isin(rows[:, FRAME], np.arange(first, last + 1, step))]
    if numbered_from is not None:
        rows[:, FRAME] = (rows[:, FRAME] - first) // step + numbered_from
    return rows


def first_options(message):
    """The options that a message recommends first."""
    return re.search(r"(--columns \S+[^;,\s] ?)+|--frame-\w+ [^\s;]+", message)[0].split()


FAULTS = {
    "fractions": ({"results": in_fractions(walkers())}, "results/a.txt: .* between 0 and 1"),
    "centres in fractions": ({"results": in_fractions(centres())}, "results/a.txt: .* between 0 and 1"),
    "truth in fractions": ({"truth": in_fractions(corners())}, "gt.txt: .* between 0 and 1"),
    "corners": ({"results": corners()}, "results/a.txt: .* as two corners"),
    "centres": ({"results": centres()}, "results/a.txt: .* as a centre"),
    "truth's corners": ({"truth": corners()}, "gt.txt: .* as two corners"),
    "truth's centres": ({"truth": centres()}, "gt.txt: .* as a centre"),
    "corners on both sides": ({"truth": corners(), "results": corners()}, "look like two corners"),
    "renumbered half": ({"results": frames(32, numbered_from=1)}, "fit the second half"),
    "second half": ({"results": frames(32)}, "cover only the second half"),
    "first half": ({"results": frames(1, 31)}, "cover only the first half"),
    "truth ends": ({"truth": frames(1, 30)}, "no truth on frames 31 to 60.* --frame-range 1:30 "),
    "truth begins late": ({"truth": frames(21)}, "no truth on frames 1 to 20"),
    "every fifth frame": ({"truth": frames(step=5)}, "only one frame in 5"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_option_that_is_named_gives_the_right_score(fault, cli, refused):
    files, words = FAULTS[fault]
    write(**files)
    message = refused("eval", "data", "results")
    assert re.search(words, message)
    metrics = cli("eval", "data", "results", "--json", *first_options(message)).json["metrics"]
    assert metrics["MOTA"] == 100
    assert metrics["MOTP"] == pytest.approx(100)


@pytest.mark.parametrize(
    ("results", "offset", "missed_frames"),
    [
        (frames(4, numbered_from=1), 3, 3),
        (frames(1, 55, numbered_from=6), -5, 5),
        (frames(numbered_from=4), -3, 0),  # these run past the stated length
        (frames(18, 50, numbered_from=1), 17, 27),
    ],
)
def test_a_shift_is_named(results, offset, missed_frames):
    write(results=results)
    with pytest.raises(InputError, match=f"--frame-offset {offset}\\b"):
        tracktune.evaluate("data", "results")
    metrics = tracktune.evaluate(Data("data", frame_offset=offset), "results").metrics
    assert (metrics["FP"], metrics["FN"]) == (0, 6 * missed_frames)


def test_rows_that_an_offset_moves_out_of_the_sequence_are_left_out():
    write(truth=frames(4, 53, numbered_from=1), results=frames(1, 50), length=50)
    metrics = tracktune.evaluate(Data("data", frame_offset=-3), "results").metrics
    assert (metrics["FP"], metrics["FN"]) == (0, 6 * 3)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"results": frames(3, step=3, numbered_from=1)}, "a.txt counts one frame for every 3 .* 3, 6, 9, 12 there"),
        ({"truth": frames(1, step=5, numbered_from=1)}, "gt.txt counts one frame for every 5 .* 1, 6, 11, 16 there"),
        ({"results": walkers() * [1, 1, 0.5, 0.8, 0.5, 0.8, 1]}, "x multiplied by 2.00 and y by 1.25"),
    ],
)
def test_a_stride_or_a_scale_is_named(files, words):
    write(**files)
    with pytest.raises(InputError, match=words):
        tracktune.evaluate("data", "results")


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"results": centres()}, {"columns": "frame,id,left,top,width,height,score"}),
        ({"results": frames(4, numbered_from=1)}, {"frame_offset": 0}),
        ({"results": frames(32, numbered_from=1)}, {"frame_range": "all"}),
        ({"truth": frames(1, 30)}, {"frame_range": "all"}),
        ({"truth": frames(1, step=5, numbered_from=1)}, {"frame_offset": 0, "frame_range": "all"}),
    ],
)
def test_a_user_who_insists_gets_the_score_of_the_files_as_they_are(files, options):
    write(**files)
    assert tracktune.evaluate(Data("data", **options), "results").metrics["MOTA"] < 99


@pytest.mark.parametrize(
    "results",
    [
        walkers() + np.array([0, 0, 15, 0, 0, 0, 0]),
        walkers() + np.array([0, 0, 900, 900, 0, 0, 0]),
        with_boxes(lambda corner, size: np.hstack([corner, 2 * size])),
        with_boxes(lambda corner, size: np.hstack([np.random.default_rng(0).permutation(corner), size])),
        frames(1, 12),
        frames(step=5),
        np.empty((0, 7)),
    ],
)
def test_a_tracker_that_is_simply_bad_gets_its_score(results):
    write(results=results)
    assert tracktune.evaluate("data", "results").metrics["MOTA"] < 50


def test_a_box_that_runs_ahead_of_its_object_is_no_shift():
    truth = np.array([[frame, 1, 100 + 5 * frame, 100, 40, 80, 1] for frame in range(1, LENGTH + 1)])
    write(truth=truth, results=truth + np.array([0, 0, 30, 0, 0, 0, 0]))
    assert tracktune.evaluate("data", "results").metrics["MOTA"] == -100


def test_objects_may_come_and_go():
    ghosts = frames(35) + np.array([0, 10, 200, 200, 0, 0, 0])
    write(truth=frames(1, 30), results=np.concatenate([frames(1, 30), ghosts]))
    assert tracktune.evaluate("data", "results").metrics["FP"] == len(ghosts)


def test_detections_are_checked_before_a_search_but_a_misfit_can_be_drawn(cli, refused):
    write(results=corners())
    assert "--columns detections=" in refused("search", scenes.write_spec("data", {"t_min": 1}), "--workers", 0)
    assert "two corners" in refused("init", "data", "-o", "new.yaml")
    cli("render", "data", "results", "-o", "out.avi")


CARS_AND_PEOPLE = [(), ("car",), ("pedestrian",)]
BENCHMARKS = {
    # The folder, and then that of its results and the choices of classes.
    "mot17/train": ("mot17/results/MPNTrack", [()]),
    "mot15/train": (None, [()]),
    "detrac": (None, [()]),
    "mots20/train": ("mots20/results/track_rcnn", [()]),
    "kitti-mots": ("kitti-mots/results/track_rcnn", CARS_AND_PEOPLE),
    "kitti": ("kitti/results", CARS_AND_PEOPLE),
    "kitti-as-visdrone": ("kitti-as-visdrone/results", [*CARS_AND_PEOPLE, ("van",), ("truck",)]),
    "visdrone-generated": ("visdrone-generated/results", [*CARS_AND_PEOPLE, ("van",), ("truck",), ("bus",)]),
    **{
        f"modern/{name}": (None, [()])
        for name in ("mot17-half-val", "kitti-car", "kitti-pedestrian", "visdrone", "sportsmot", "bdd100k-car")
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BENCHMARKS)
def test_no_benchmark_is_refused(name, real_data):
    results, choices = BENCHMARKS[name]
    data_format = "mot17" if name.startswith("modern") else None
    for classes in choices:
        dataset = Dataset(Data(real_data / name, format=data_format, classes=classes))
        sequences = dataset.load() if dataset.sources[0].detections.exists() else []
        if results:
            sequences += dataset.load_results(find_results(dataset, real_data / results))
        assert sequences


def test_unlabelled_frames_inside_a_range_are_warned_of(caplog):
    write(truth=frames(last=30))
    tracktune.evaluate(Data("data", frame_range="11:30"), "results")
    assert "has no truth" not in caplog.text
    tracktune.evaluate(Data("data", frame_range="11:55"), "results")
    assert "has no truth on frames 31 to 55" in caplog.text
    assert "--frame-range 11:30" in caplog.text
