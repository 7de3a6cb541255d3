"""The trackers that people deploy: what a further trial of a search costs, and what a frame costs live."""

import functools
import itertools
import time

import numpy as np
import psutil

import tracktune
from benchmarks import peers
from benchmarks.measuring import FRCNN, MOT17, cpu_seconds, say, say_against, search
from tests.support import scenes
from tracktune.datasets.dataset import Dataset
from tracktune.spec.schema import SamplerSpec
from tracktune.trackers.registry import find_tracker

BYTETRACKS = ("ultralytics-bytetrack", "bytetrack")
ROBOFLOW = ("sort", "bytetrack", "ocsort")
ULTRALYTICS = ("ultralytics-bytetrack", "ultralytics-botsort", "ultralytics-ocsort", "ultralytics-tracktrack")
TRACKERS = (*ULTRALYTICS, *ROBOFLOW)
OWN_TRACKERS = ("kalman", "motion")
FEW_TRIALS = 50
MANY_TRIALS = 250
LIVE_FRAMES = 1_000_000
IMAGE_SIZE = (1920, 1080)


def _without_frames(tracker):
    return dict(find_tracker(tracker).load().without_frames)


def _further_trial(data, tracker, sampler, *words, pinned=None):
    """The CPU seconds of each trial by which a long search of the default space exceeds a short one."""
    space = find_tracker(tracker).load().default_space() | _without_frames(tracker) | (pinned or {})

    def cost(trials):
        keys = {"sampler": {"name": sampler, "trials": trials}, "metrics": ["clear", "identity", "hota"]}
        return search(data, space, tracker, *words, objectives=["HOTA"], **keys).cpu

    cost(trials=1)  # compiles
    return (cost(MANY_TRIALS) - cost(FEW_TRIALS)) / (MANY_TRIALS - FEW_TRIALS)


def _fastest_peer(data, sequences):
    seconds = cpu_seconds(peers.fastest_trial(data, sequences))
    say(f"pyxtrackers' ByteTrack and motrics: {1000 * seconds:.0f} ms")
    return seconds


def trials():
    """Each further random trial in one process on MOT17 FRCNN, with all metrics and no camera motion."""
    sequences = Dataset(FRCNN).load()
    peer = _fastest_peer(MOT17, sequences)

    @functools.cache
    def tuner_seconds(tracker):
        return cpu_seconds(peers.roboflow_trial(MOT17, sequences, tracker), repeats=2)

    for tracker in TRACKERS:
        seconds = _further_trial(MOT17, tracker, "random", "--detector", "FRCNN", "--workers", 0)
        say_against(f"{tracker}, {1000 * seconds:.1f} ms", peer / seconds, least=10)
        theirs = tracker.removeprefix("ultralytics-")
        if theirs not in ROBOFLOW:
            theirs = "bytetrack"
        tuner = tuner_seconds(theirs)
        say_against(f"{tracker} against Roboflow's tuner on {theirs}, {tuner:.2f} s", tuner / seconds, least=100)
    for tracker in OWN_TRACKERS:
        seconds = _further_trial(MOT17, tracker, "random", "--detector", "FRCNN", "--workers", 0)
        say(f"{tracker}, {1000 * seconds:.1f} ms: {peer / seconds:.1f}x")


def defaults():
    """The same for the ByteTracks with the default sampler: in one process, and on two Ray workers."""
    peer = _fastest_peer(MOT17, Dataset(FRCNN).load())
    for tracker, workers in itertools.product(BYTETRACKS, (0, 2)):
        seconds = _further_trial(MOT17, tracker, SamplerSpec().name, "--detector", "FRCNN", "--workers", workers)
        say_against(f"{tracker}, {workers} workers, {1000 * seconds:.1f} ms", peer / seconds, least=10)


def _write_crowd(frames, people):
    """One generated sequence, with about so many people in a frame."""
    scene = scenes.crowd(0, frames, people * (frames + 100) // 130, size=IMAGE_SIZE, classes=(1,), life=200, ignore=0)
    return scenes.write_mot("data", "crowd", scene)


def crowded():
    """Each further random trial in one process on 500 generated frames of 250 people."""
    data = _write_crowd(frames=500, people=250)
    (sequence,) = Dataset(tracktune.Data(data)).load()
    say(f"{len(sequence.truth.rows) / sequence.length:.0f} people a frame, {len(sequence.detections):,} detections")
    peer = _fastest_peer(data, [sequence])
    for tracker in TRACKERS:
        pinned = {"max_det": 1000} if tracker in ULTRALYTICS else {}  # so that they see what the peer sees
        seconds = _further_trial(data, tracker, "random", "--workers", 0, pinned=pinned)
        say_against(f"{tracker}, {1000 * seconds:.1f} ms", peer / seconds, least=10)
    seconds = _further_trial(data, "kalman", "random", "--workers", 0)
    say(f"kalman, {1000 * seconds:.1f} ms: {peer / seconds:.1f}x")


def _update_for(tracker, frames, count):
    """The CPU seconds of each of so many updates."""
    started = time.process_time()
    for xyxy, scores in itertools.islice(frames, count):
        tracker.update(xyxy, scores)
    return (time.process_time() - started) / count


def live():
    """OnlineTracker.update with about 30 detections, and its memory over a million frames: 2,000 again and again."""
    (sequence,) = Dataset(tracktune.Data(_write_crowd(frames=2000, people=27))).load()
    frames = [(np.ascontiguousarray(rows[:, :4]), rows[:, 4].copy()) for rows in peers.frames_of(sequence)]
    say(f"{len(sequence.detections) / sequence.length:.1f} detections a frame")
    process = psutil.Process()
    for name in (*TRACKERS, "kalman", "iou"):
        tracker = tracktune.OnlineTracker({"tracker": name, "params": _without_frames(name)}, size=IMAGE_SIZE)
        endless = itertools.cycle(frames)
        _update_for(tracker, endless, 2 * len(frames))  # compiles, and reaches its usual size
        bytes_before = process.memory_info().rss
        seconds = _update_for(tracker, endless, LIVE_FRAMES)
        growth = process.memory_info().rss - bytes_before
        say_against(f"{name}, an update", 1e6 * seconds, most=100, unit=" microseconds")
        say_against(f"{name}, growth", growth / 1e6, most=1, unit=" MB")
