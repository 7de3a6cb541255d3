"""What a point of the other trackers costs."""

from unittest import mock

import cv2
import numpy as np

import tracktune
from benchmarks import peers
from benchmarks.measuring import (
    DATA,
    FRCNN,
    MOT17,
    MOT17_05_FRAMES,
    PLUGIN,
    cpu_seconds,
    enlarged,
    ready_space,
    say,
    say_against,
    search,
)
from tests.support import naive, official, scenes
from tracktune.core.cache import Cache
from tracktune.core.frames import ImageFolder
from tracktune.datasets.dataset import Dataset
from tracktune.metrics.counts import Depth
from tracktune.metrics.sweep.lanes import KeepSettings
from tracktune.pipeline.runner import Runner
from tracktune.trackers.registry import find_tracker

MOT17_05 = MOT17 / "MOT17-05-FRCNN"
LINK = {"sigma_l": [0.0, 0.5, 0.7, 0.9, 0.98], "sigma_iou": [0.1, 0.2, 0.3, 0.4, 0.5], "ttl": [4, 8, 12]}
KEEP = {"sigma_h": [0.5, 0.8, 0.9, 0.98, 0.999], "t_min": [1, 2, 3, 5, 8, 13]}


def _viou_against_naive(data, frames, visual):
    images = sorted(frames.iterdir())
    detections = scenes.read_rows(data / "det/det.txt")
    middle = {name: values[len(values) // 2] for name, values in LINK.items()} | {"visual": visual}

    def read_image(frame):
        return cv2.imread(str(images[frame - 1]))

    cv2.setNumThreads(1)
    peer = cpu_seconds(lambda: naive.track_viou(detections, read_image, **middle), repeats=1)
    cost = search(data, LINK | KEEP | {"visual": visual}, "viou")
    what = f"{visual}: naive {peer:.1f} CPU s; cold search {cost}"
    say_against(what, peer * cost.json["points"] / cost.cpu, least=200)


def viou():
    """75 link settings x 30 keep settings on MOT17-05-FRCNN, whole command, against the naive tracker's middle one."""
    for visual in ("kcf", "medianflow"):
        _viou_against_naive(MOT17_05, MOT17_05_FRAMES, visual)
    with mock.patch.object(ImageFolder, "_decode", autospec=True, side_effect=ImageFolder._decode) as decode:
        for change in ({"t_min": [4, 6, 20]}, {"ttl": [2, 6, 10]}):
            tracktune.run_search(scenes.write_spec(MOT17_05, LINK | KEEP | change, "viou"), workers=0)
            say_against(f"then {change}", decode.call_count, most=0, unit=" frames decoded")


def viou_1080p():
    """The same with MOT17-05's frames enlarged to 1920x1080: its first 200, and then all 837 for the memory."""
    for length in (200, 837):
        data = enlarged(f"first{length}", length, scale=(3, 2.25))
        _viou_against_naive(data, data / "img1", "medianflow")


def tpm():
    """search/mots20.yaml on MOTS20-05 with the embeddings cached, whole command, against TrackEval on one result."""
    data = DATA / "mots20/train"
    frames = ("--frames", MOT17_05_FRAMES)
    peer = cpu_seconds(lambda: official.score_masks(data, DATA / "mots20/results/track_rcnn", ["MOTS20-05"]))
    search(data, {"lambda_s": 0.1}, "tpm", *frames)
    space = ready_space("mots20")
    # Each has a drift of its own, so that the second finds none of the first's trials in the store.
    grids = {"as it is": space | {"drift": 0.03}, "with one t_min": space | {"t_min": 1, "drift": 0.031}}
    for title, grid in grids.items():
        cost = search(data, grid, "tpm", *frames, cold=False, metrics=["hota"])
        what = f"{title}, {cost.json['points']:,} points ({cost}); TrackEval {peer:.2f} CPU s"
        say_against(what, peer * cost.json["points"] / cost.cpu, least=20)


def _search_plugin(trials):
    return search(MOT17, {"lost_track_buffer": [*range(31, 31 + trials)]}, PLUGIN, "--detector", "FRCNN")


def plugin():
    """A trial of Roboflow's ByteTrack as a plug-in on MOT17 FRCNN, with all metrics, against that tracker alone."""
    import supervision
    import trackers

    sequences = Dataset(FRCNN).load()
    tracker = find_tracker(PLUGIN).load()
    runners = [Runner(sequence, Cache()) for sequence in sequences]
    inputs = [peers.frames_of(sequence) for sequence in sequences]

    def alone():
        for frames in inputs:
            library = trackers.ByteTrackTracker()
            for rows in frames:
                library.update(supervision.Detections(rows[:, :4], confidence=rows[:, 4]))

    def trial():
        for runner in runners:
            runner.sweep(tracker, [tracker.Params()], KeepSettings(), Depth.HOTA)

    # In turns, so that a busy spell of the machine slows both.
    turns = [(cpu_seconds(alone, repeats=1), cpu_seconds(trial, repeats=1)) for _ in range(4)]
    theirs, ours = np.min(turns, axis=0)
    say_against(f"alone {theirs:.2f} CPU s, as a trial {ours:.2f}", 100 * (ours / theirs - 1), most=10, unit="% more")
    few = _search_plugin(trials=2)
    many = _search_plugin(trials=14)
    say(f"through the command, each further trial: {(many.cpu - few.cpu) / 12:.2f} CPU s")
