"""What each idea in `kalman` is worth, and how the defaults of our trackers do on older detectors."""

import json

import numpy as np

import tracktune
from benchmarks.held_out import SETS, Cell, kept_scores, markdown_table, measure_missing
from benchmarks.measuring import DATA
from tracktune.spec.schema import SamplerSpec

TRIALS = 150
WITHOUT = {
    "Nothing": {},
    "The cost of an uncertain prediction": {"spread_weight": 0},
    "The camera's motion": {"camera_share": 0},
    "The cost of a weak detection": {"weak_weight": 0},
    "Hiding tracks of low confidence": {"show_confidence": 0},
    "The cost of no overlap": {"overlap_weight": 0},
    "Each track's own noise": {"agility": 0},
    "The score as a cue": {"score_weight": 0},
    "Coasting": {"coast": 0},
    "No birth on top of a track": {"birth_overlap": 1},
}
OLDER_DETECTORS = {
    "MOT17 DPM": tracktune.Data(DATA / "mot17/train", detectors=("DPM",)),
    "MOT17 FRCNN": tracktune.Data(DATA / "mot17/train", detectors=("FRCNN",)),
    "MOT17 SDP": tracktune.Data(DATA / "mot17/train", detectors=("SDP",)),
    "MOT15 ACF": tracktune.Data(DATA / "mot15/train"),
}


def kalman(processes=2):
    """Mean HOTA of the six sets without one idea: with the defaults, and held out after 150 trials, one seed."""
    rows = []
    for idea, pins in WITHOUT.items():
        untuned = [Cell("kalman", name, pins=json.dumps(pins)) for name in SETS]
        searched = [cell._replace(sampler=SamplerSpec().name, trials=TRIALS) for cell in untuned]
        measure_missing(untuned + searched, processes=processes)
        scores = kept_scores()
        means = [np.mean([scores[cell]["hota"] for cell in cells]) for cells in (untuned, searched)]
        setting = ", ".join(f"`{name}: {value}`" for name, value in pins.items())
        rows.append([idea, setting, *(f"{mean:.1f}" for mean in means)])
    print(markdown_table(["Left out", "Pinned", "Defaults", "Held out"], rows))


def older_detectors():
    """HOTA of the defaults on detectors whose scores have other scales."""
    rows = []
    for tracker, params in (("kalman", {}), ("motion", {}), ("ultralytics-tracktrack", {"gmc_method": "none"})):
        config = {"tracker": tracker, "params": params}
        scores = [tracktune.evaluate(data, config=config).metrics["HOTA"] for data in OLDER_DETECTORS.values()]
        rows.append([f"`{tracker}`", *(f"{score:.1f}" for score in scores)])
    print(markdown_table(["Tracker", *OLDER_DETECTORS], rows))
