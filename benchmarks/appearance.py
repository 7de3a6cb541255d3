"""What appearance gives `tpm`, and what `reid train` gives. Every search is by IDF1, with 200 trials."""

import importlib.util
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import tracktune
from benchmarks.measuring import DATA, MOT17, MOT17_05_FRAMES, say, say_against
from tests.support import scenes
from tracktune import Data
from tracktune.core.assignment import best_partners
from tracktune.core.cache import store_cache
from tracktune.core.masks import mask_overlaps
from tracktune.datasets.dataset import Dataset
from tracktune.tools.reid.people import collect_people, retrieval_scores
from tracktune.trackers.base import SequenceCache
from tracktune.trackers.tpm import Tpm
from tracktune.trackers.tpm.appearance import appearance_of, unit_rows
from tracktune.trackers.tpm.embedding import open_embedder

OSNET = str(DATA / "reid/osnet_x0_25_msmt17.onnx")
EMBEDDERS = {"histogram": "histogram", "OSNet": OSNET}
VIDEOS = {
    "MOTS20-05": Data(DATA / "mots20/train", frames=MOT17_05_FRAMES),
    "MOT17-05": Data(MOT17 / "MOT17-05-FRCNN"),
    "PETS09-S2L1": Data(DATA / "mot15/train/PETS09-S2L1"),
    "TUD-Campus": Data(DATA / "mot15/train/TUD-Campus"),
}
SEEDS = (0, 1, 2)


def _search(video, change, sampler, **keys):
    """The default space with this change."""
    data = VIDEOS[video]
    space = Tpm().default_space() | change
    sampler = {"trials": 200} | sampler
    spec = scenes.write_spec(data.path, space, "tpm", objectives=["IDF1"], sampler=sampler, log_top=0, **keys)
    frames = {"frames": data.frames} if data.frames else {}
    return tracktune.run_search(spec, workers=0, **frames)


def _winner(video, change, seed, **keys):
    (winner,) = _search(video, change, {"seed": seed}, **keys).best
    return winner


def _in_sample(video, change):
    """The winners of all seeds, in words."""
    winners = [_winner(video, change, seed) for seed in SEEDS]
    values = [winner.value for winner in winners]
    words = f"IDF1 {np.mean(values):.1f} ({min(values):.1f} to {max(values):.1f})"
    if "sMOTSA" in winners[0].metrics:
        words += ", sMOTSA " + ", ".join(f"{winner.metrics['sMOTSA']:.2f}" for winner in winners)
    return words


def _say_search(video, title, embedder):
    nested = _winner(video, {"embedder": embedder}, seed=0, folds="leave-one-out")
    # The same settings for every embedder, so that the luck of a search has no part in their difference.
    random = pd.read_parquet(_search(video, {"embedder": embedder}, {"name": "random"}).table)["IDF1"].mean()
    say(
        f"{video}, {title}: defaults {nested.baseline.value:.1f}, random settings {random:.1f}, "
        f"in-sample {_in_sample(video, {'embedder': embedder})}, held out {nested.held_out:.1f}"
    )


def embedders():
    """The default space with each embedder: three seeds in-sample, and one with nested searches on blocks of time."""
    for video in VIDEOS:
        for title, embedder in EMBEDDERS.items():
            _say_search(video, title, embedder)
    winners = [_winner("MOTS20-05", {"embedder": OSNET}, seed) for seed in SEEDS]
    for metric, least in (("IDF1", 75), ("sMOTSA", 52.3)):
        mean = np.mean([winner.metrics[metric] for winner in winners])
        say_against(f"MOTS20-05 with OSNet, mean {metric}", mean, least=least, unit="")


def ablation():
    """The default space with OSNet, less one part at a time, in-sample. The defaults win if no trial beats them."""
    changes = {
        "no appearance": {"embedder": "none"},
        "always planes": {"planes": True},
        "never planes": {"planes": False},
        "no joins on looks alone": {"th_reid": None},
        "nor calibration, with 3 frames an end": {"centring": 0.5, "end_frames": 3},
    }
    for video in ("MOTS20-05", "MOT17-05", "PETS09-S2L1"):
        for title, change in changes.items():
            say(f"{video}, {title}: {_in_sample(video, {'embedder': OSNET} | change)}")


def _true_runs(sequence):
    """The runs of three or more consecutive detections of one true object, as that object and their rows."""
    truth = sequence.truth.rows[sequence.truth.scored]
    detections = sequence.detections
    partner = best_partners(mask_overlaps(detections, truth, 0.5), len(truth))
    identity = np.where(partner >= 0, truth.identity[partner], -1)
    runs = []
    for person in np.unique(identity[identity >= 0]):
        rows = np.flatnonzero(identity == person)
        gaps = np.flatnonzero(np.diff(detections.frame[rows]) > 1) + 1
        runs += [(person, run) for run in np.split(rows, gaps) if len(run) >= 3]
    return runs


def similarities():
    """MOTS20-05: the similarity across gaps of up to 100 frames, between runs of one object and of different ones."""
    (sequence,) = Dataset(VIDEOS["MOTS20-05"]).load()
    person, runs = zip(*_true_runs(sequence), strict=True)
    person = np.array(person)
    frame = sequence.detections.frame
    gap = frame[[run[0] for run in runs]] - frame[[run[-1] for run in runs]][:, None]
    earlier, later = np.nonzero((gap > 0) & (gap <= 100))
    is_same = person[earlier] == person[later]
    say(f"{is_same.sum()} pairs of one object, {(~is_same).sum()} of two")

    unmasked = replace(sequence, detections=replace(sequence.detections, mask=None))
    variants = {
        "cosine, 3 frames": (sequence, 0.5, 3),
        "the same without masks": (unmasked, 0.5, 3),
        "calibrated, 3 frames": (sequence, None, 3),
        "calibrated, 30 frames": (sequence, None, 30),
    }
    for name in ("histogram", "OSNet"):
        for title, (source, centring, frames) in variants.items():
            appearance = appearance_of(SequenceCache(source, store_cache(None)), EMBEDDERS[name], centring)
            ends = [appearance.features[run[-frames:]].mean(axis=0) for run in runs]
            starts = [appearance.features[run[:frames]].mean(axis=0) for run in runs]
            sides = unit_rows(np.array(ends + starts)) if appearance.is_calibrated else np.array(ends + starts)
            values = appearance.similarities(sides, earlier.astype(np.int32), (len(runs) + later).astype(np.int32))
            found = np.mean(values[is_same] > np.quantile(values[~is_same], 0.99))
            medians = f"same {np.median(values[is_same]):.2f}, other {np.median(values[~is_same]):.2f}"
            say(f"{name}, {title}: {medians}; {found:.0%} found at 1% false")


def _say_retrieval(video, embedders_by_title):
    people = collect_people([VIDEOS[video]], (128, 64), per_identity=40)
    for title, embedder in embedders_by_title.items():
        queries, rank_1, precision = retrieval_scores(people, people.features(open_embedder(embedder)))
        say(f"{video}, {title}: rank-1 {rank_1:.1f}, mAP {precision:.1f} ({queries} queries)")


def trained():
    """`reid train` with its defaults on one video, used on the others. It needs PyTorch and the downloaded weights."""
    if not importlib.util.find_spec("torch"):
        say("Left out, since PyTorch is not installed.")
        return
    others = {"MOT17-05": ("PETS09-S2L1", "TUD-Campus"), "PETS09-S2L1": ("MOT17-05", "MOTS20-05")}
    for source, videos in others.items():
        started = time.process_time()
        model = str(tracktune.train_reid(VIDEOS[source], Path(f"{source}.onnx").absolute()).path)
        say(f"Training on {source}: {time.process_time() - started:.0f} CPU s")
        for video in videos:
            _say_retrieval(video, {"histogram": "histogram", "OSNet": OSNET, f"trained on {source}": model})
            _say_search(video, f"trained on {source}", model)
