"""Our Ultralytics trackers give what the real `model.track()` gives, on generated films.

The library is AGPL, so it is only ever run, in an environment of its own. It reports its use when it is imported, so it
runs without a network. The detections that we track are stored by its `model.predict()`, as the docs tell users to.
"""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests import offline
from tests.support import scenes, street_film
from tests.support.needs import require
from tests.support.processes import Started
from tests.support.scenes import CLASS, FRAME, ID, REPOSITORY, SCORE
from tracktune.trackers.online.ultralytics.params import CALL_ARGUMENTS, MATCHED_VERSION, PARAMS

RUNNER = Path(__file__).with_name("ultralytics_runner.py")
FILMS = 3
CORNERS = slice(2, 6)

SHARED_SETTINGS = {
    "defaults": {},
    "strict": {"conf": 0.3, "track_high_thresh": 0.7, "new_track_thresh": 0.8, "match_thresh": 0.6, "track_buffer": 3},
    "lenient": {"track_high_thresh": 0.45, "track_low_thresh": 0.2, "new_track_thresh": 0.5, "match_thresh": 0.95},
    "no-buffer": {"track_buffer": 0, "track_high_thresh": 0.5},
    "few-detections": {"max_det": 6, "track_buffer": 1},
}
OWN_SETTINGS = {
    "bytetrack": {"unfused": {"fuse_score": False, "track_high_thresh": 0.6, "track_buffer": 5}},
    "botsort": {
        "still-camera": {"gmc_method": "none"},
        "unfused": {"gmc_method": "none", "fuse_score": False, "track_high_thresh": 0.6, "track_buffer": 5},
    },
    "ocsort": {
        "byte": {"use_byte": True, "track_high_thresh": 0.6, "delta_t": 1, "inertia": 0.4},
        "unfused": {"fuse_score": False, "delta_t": 6, "inertia": 0.05, "track_buffer": 5},
    },
    "tracktrack": {
        "still-camera": {"gmc_method": "none"},
        "at-once": {"min_track_len": 1, "lost_match_thr": 0.9, "tai_thr": 0.3, "reduce_step": 0.15},
        "cheap-spares": {"penalty_q": 0.0, "penalty_p": 0.05, "match_thresh": 0.9, "min_track_len": 2},
        "by-direction": {"gmc_method": "none", "angle_weight": 1.0, "match_thresh": 0.65, "min_track_len": 1},
        "weighty": {"gmc_method": "none", "conf_weight": 0.4, "angle_weight": 0.3, "match_thresh": 0.85},
    },
}
CASES = {
    f"{kind}-{name}": (kind, values)
    for kind in PARAMS
    for name, values in (SHARED_SETTINGS | OWN_SETTINGS[kind]).items()
}


@pytest.fixture(scope="module")
def run_ultralytics(tmp_path_factory, torch_folder):
    """Runs the runner's jobs, given without `output`, and returns the rows of each."""
    require(offline.unshare_command(), "a network namespace")
    venv = tmp_path_factory.mktemp("ultralytics")
    opencv = importlib.metadata.version("opencv-contrib-python-headless")  # camera motion depends on it
    install = [REPOSITORY / ".tools/bin/pip", "--python", venv / "bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    subprocess.run([*install, "numpy>=2", "lap", f"opencv-python-headless=={opencv}", "pyyaml", "pillow"], check=True)
    # It wants torchvision's version number. The runner stands in for its code.
    subprocess.run([*install, "--no-deps", f"ultralytics=={MATCHED_VERSION}", "torchvision"], check=True)
    variables = {
        "PYTHONPATH": f"{REPOSITORY}:{torch_folder}",
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(venv),
    }

    def run(jobs):
        folder = tmp_path_factory.mktemp("jobs")
        jobs = [{**job, "output": folder / f"{number}.npy"} for number, job in enumerate(jobs)]
        (folder / "jobs.json").write_text(json.dumps(jobs, default=str))
        command = (sys.executable, "-m", "tests.offline", venv / "bin/python", RUNNER, "jobs.json")
        with Started(*command, variables=variables, folder=folder, cwd=folder) as running:
            running.finish()
        return [np.load(job["output"]) for job in jobs]

    yield run
    shutil.rmtree(venv)


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    return [street_film.write_film(tmp_path_factory.mktemp("film"), seed) for seed in range(FILMS)]


def track_job(film, tracker_file, **arguments):
    return {"scene": film, "method": "track", "arguments": {"tracker": tracker_file, "persist": True, **arguments}}


@pytest.fixture(scope="module")
def theirs(run_ultralytics, films, tmp_path_factory):
    """By a film and a case, the library's tracks; by a film and `main` or `second`, its detections."""
    folder = tmp_path_factory.mktemp("trackers")
    jobs = {}
    for film in films:
        for name, iou in (("main", 0.7), ("second", 0.95)):
            jobs[film, name] = {"scene": film, "method": "predict", "arguments": {"conf": 0.1, "iou": iou}}
        for name, (kind, values) in CASES.items():
            keys = dict(PARAMS[kind](**values))
            arguments = {argument: keys.pop(argument) for argument in CALL_ARGUMENTS}
            if values:
                file = scenes.write_yaml(folder / f"{name}.yaml", {"tracker_type": kind, **keys})
                jobs[film, name] = track_job(film, file, **arguments)
            else:
                jobs[film, name] = track_job(film, f"{kind}.yaml")  # the library's own, which tests our defaults
    return dict(zip(jobs, run_ultralytics(jobs.values()), strict=True))


def with_sides(rows):
    """Left, top, width and height in the place of the corners."""
    rows = rows.copy()
    rows[:, 4:6] -= rows[:, 2:4]
    return rows


def as_columns(rows):
    names = ("frame", "id", "left", "top", "width", "height", "score", "class")
    return dict(zip(names, with_sides(rows).T, strict=True))


def ours(config, film, theirs):
    """In the form of the runner's rows."""
    tracks = tracktune.track_detections(
        config,
        as_columns(theirs[film, "main"]),
        frames=film / "frames",
        second_detections=as_columns(theirs[film, "second"]),
    )
    corners = [tracks["left"], tracks["top"], tracks["left"] + tracks["width"], tracks["top"] + tracks["height"]]
    return np.column_stack([tracks["frame"], tracks["id"], *corners, tracks["score"], tracks["class"]])


def assert_same_tracks(rows, expected):
    assert len(expected) > 50
    rows, expected = (table[np.lexsort((table[:, ID], table[:, FRAME]))] for table in (rows, expected))
    np.testing.assert_array_equal(rows[:, [FRAME, ID, SCORE, CLASS]], expected[:, [FRAME, ID, SCORE, CLASS]])
    np.testing.assert_allclose(rows[:, CORNERS], expected[:, CORNERS], rtol=0, atol=1e-4)


@pytest.mark.parametrize("name", CASES)
def test_the_ids_and_boxes_are_those_of_the_library(name, films, theirs):
    kind, values = CASES[name]
    for film in films:
        assert_same_tracks(ours({"tracker": f"ultralytics-{kind}", "params": values}, film, theirs), theirs[film, name])


def test_the_films_have_what_is_hard(films, theirs):
    """Otherwise the agreement would say nothing of removed boxes, camera motion, clipping and empty frames."""
    film = films[0]
    tracks = theirs[film, "tracktrack-defaults"]
    assert not np.isin(tracks[:, SCORE], theirs[film, "main"][:, SCORE]).all()
    for kind in ("botsort", "tracktrack"):
        assert not np.array_equal(theirs[film, f"{kind}-defaults"][:, ID], theirs[film, f"{kind}-still-camera"][:, ID])
    corners = np.concatenate([theirs[film, "tracktrack-defaults"][:, CORNERS] for film in films])
    assert corners.min(axis=0)[:2].tolist() == [0, 0]
    assert corners.max(axis=0)[2:].tolist() == list(street_film.SIZE)
    assert len(np.unique(tracks[:, CLASS])) == street_film.CLASSES
    assert np.diff(theirs[film, "main"][:, FRAME]).max() > 2


def test_exported_files_load_in_the_library_and_give_the_winners_tracks(run_ultralytics, films, theirs, cli):
    film = films[0]
    truth = with_sides(theirs[film, "botsort-lenient"])
    truth[:, [SCORE, CLASS]] = 1  # a tracker's output stands in for truth, which only has to make some setting win
    scenes.write_rows(Path("data/gt/film.txt"), truth)
    scenes.write_rows(Path("data/det/film.txt"), with_sides(theirs[film, "main"])[:, :CLASS])
    scenes.write_rows(Path("second/film.txt"), with_sides(theirs[film, "second"])[:, :CLASS])
    dataset = {"path": "data", "frames": str(film / "frames"), "second_detections": "second", "frame_range": "all"}
    space = {"conf": [0.15, 0.35], "track_high_thresh": [0.4, 0.55], "match_thresh": [0.75, 0.9], "track_buffer": 7}
    trackers = [{"tracker": f"ultralytics-{kind}", "label": kind, "space": space} for kind in PARAMS]
    spec = scenes.write_yaml("film.yaml", {"dataset": dataset, "trackers": trackers, "log_top": 0})
    winners = {winner.label: winner for winner in tracktune.run_search(spec, workers=0).best}

    jobs = []
    for kind in PARAMS:
        file = Path(f"best-{kind}.yaml").absolute()
        cli("export", "film", "--label", kind, "--to", "ultralytics", "-o", file)
        conf = float(re.search(r"^#.*\bconf=([\d.]*\d)", file.read_text(), re.MULTILINE)[1])
        jobs.append(track_job(film, file, conf=conf))
    for kind, job, expected in zip(PARAMS, jobs, run_ultralytics(jobs), strict=True):
        assert_same_tracks(ours(winners[kind].config, film, theirs), expected)
        assert_same_tracks(ours(job["arguments"]["tracker"], film, theirs), expected)
