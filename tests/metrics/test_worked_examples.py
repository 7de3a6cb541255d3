"""The examples of lanes, distractors, offers and the walk in docs/kernels.md."""

import numpy as np
import pytest

from tests.support.worked_examples import matrix, sparse, table
from tracktune.core.arrays import NONE, ints
from tracktune.core.rules import Rules
from tracktune.core.tracks import Tracks
from tracktune.metrics.clear import DECLINED, clear_rules, count_clear
from tracktune.metrics.counts import COUNT_NAMES, OVERLAP, Depth
from tracktune.metrics.sweep.distractors import remove_distracted
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.metrics.sweep.offers import Thresholds, find_offers
from tracktune.metrics.sweep.output import Objects, Output


def output_of(frame, track, present):
    """Each row is its own source, and each track its own cell."""
    present = np.array(present)
    return Output(
        frame=ints(frame),
        track=ints(track),
        source=ints(range(len(frame))),
        unit=ints(track).copy(),
        present=present,
        track_count=present.shape[1],
    )


def test_cells_and_lanes():
    tracks = table("Track")
    settings = table("sigma_h")
    best_score, length = matrix(tracks, ["Best score", "Length"]).T
    linking = Tracks(
        frame=ints([]),
        track=ints([]),
        source=ints([]),
        category=ints([NONE] * len(tracks)),
        limits={"sigma_h": best_score, "t_min": length},
    )
    lanes = KeepSettings(("sigma_h", "t_min"), matrix(settings, ["sigma_h", "t_min"])).lanes(linking)

    assert ["none" if cell == NONE else str(cell) for cell in lanes.cell] == [track["Cell"] for track in tracks]
    assert lanes.lane.tolist() == [int(setting["Lane"]) for setting in settings]
    for setting, lane in zip(settings, lanes.lane, strict=True):
        kept = np.isin(lanes.cell, np.flatnonzero(lanes.keeps[lane]))
        assert [tracks[track]["Track"] for track in np.flatnonzero(kept)] == setting["Keeps"].split()


def test_what_distractors_take_in_each_lane():
    rows = table("Output")
    lanes = ["Lane 0", "Lane 1"]
    objects = Objects(
        of_row=ints([0, 1, NONE, NONE]),
        distractor=np.array([False, False, True, True]),
        may_switch=np.ones(4, bool),
        boxes=ints([1, 1]),
        in_frame=np.ones(1, bool),
    )
    kept = [[row[lane] != "not kept" for row in rows] for lane in lanes]
    linked = output_of([0] * len(rows), range(len(rows)), kept)
    output = remove_distracted(linked, sparse(matrix(rows, "PQXY")), objects, np.zeros(len(rows), bool))

    for lane, present in zip(lanes, output.present, strict=True):
        scored = [rows[track]["Output"] for track in output.track[present[output.unit]]]
        assert scored == [row["Output"] for row in rows if row[lane] == "scored"]
    kinds = {track: "cell" if unit == track else "own" for track, unit in zip(output.track, output.unit, strict=True)}
    assert [kinds.get(track, "none") for track in range(len(rows))] == [row["Unit"] for row in rows]


def one_object_and_two_tracks(kept):
    """The offers, the output with one lane that keeps these tracks, and the truth. Kernels count frames from 0."""
    overlap = matrix(table("Frame"), "AB")
    frames = len(overlap)
    frame, track = np.nonzero(overlap)
    output = output_of(frame, track, [[name in kept for name in "AB"]])
    by_truth_row = np.zeros((len(frame), frames))
    by_truth_row[output.source, frame] = overlap[frame, track]
    objects = Objects(
        of_row=ints([0] * frames),
        distractor=np.zeros(frames, bool),
        may_switch=np.ones(frames, bool),
        boxes=ints([frames]),
        in_frame=np.ones(frames, bool),
    )
    return find_offers(output, sparse(by_truth_row), objects, Thresholds(new=0.5, keep=0.5)), output, objects


def test_which_contacts_are_offers():
    offers, _, _ = one_object_and_two_tracks("AB")
    expected = [(int(row["Frame"]), name) for row in table("Frame") for name in row["Offers"].split()]
    assert [(offer["frame"] + 1, "AB"[offer["track"]]) for offer in offers] == expected


@pytest.mark.parametrize("lane", table("Kept"), ids=lambda lane: lane["Kept"])
def test_the_walk_of_each_lane(lane):
    offers, output, objects = one_object_and_two_tracks(lane["Kept"])
    counts = np.zeros((1, Depth.CLEAR))
    outcome = count_clear(offers, output, objects, clear_rules(Rules("example")), counts)

    taken = offers[outcome != DECLINED]
    spells = [f"{'AB'[offer['track']]} {offer['frame'] + 1}-{offer['until'] + 1}" for offer in taken]
    assert spells == lane["Takes"].split(", ")
    for name in ("TP", "FP", "FN", "IDSW", "Frag"):
        assert counts[0, COUNT_NAMES.index(name)] == int(lane[name]), name
    assert counts[0, OVERLAP] == pytest.approx(float(lane["Sum of overlaps"]))
