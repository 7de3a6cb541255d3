"""How good the trackers and the samplers are, on real data."""

import pandas as pd

import tracktune
from benchmarks.measuring import DATA, LARGE_GRID, MOT17, MOT17_05_FRAMES, ready_space, say, say_against
from tests.support import scenes


def _search(data, space, tracker="iou", dataset=None, **keys):
    return tracktune.run_search(scenes.write_spec(data, space, tracker, log_top=0, **keys), **dataset or {})


def _describe(metrics, *names):
    return ", ".join(f"{name} {round(metrics[name], 2)}" for name in names)


def _describe_winner(winner):
    held_out = f"held out {winner.held_out:.2f} ({winner.held_out_kind})"
    return f"{winner.detector}: defaults {winner.baseline.value:.2f}, in-sample {winner.value:.2f}, {held_out}"


def tpe():
    """TPE with 40 of the large MOT17 grid's 400 link settings: the most MOTA that it loses, over five seeds."""
    grid_winners = _search(MOT17, LARGE_GRID).best
    runs = [_search(MOT17, LARGE_GRID, sampler={"name": "tpe", "trials": 40, "seed": seed}).best for seed in range(5)]
    for grid_winner, *tpe_winners in zip(grid_winners, *runs, strict=True):
        loss = grid_winner.value - min(winner.value for winner in tpe_winners)
        say_against(grid_winner.detector, loss, most=0.1, unit="")


def viou():
    """The best IOU and the best V-IOU (Medianflow) of their default spaces, in-sample."""
    for data in (MOT17 / "MOT17-05-FRCNN", DATA / "mot15/train/PETS09-S2L1"):
        for tracker in ("iou", "viou"):
            (winner,) = _search(data, None, tracker).best
            say(f"{data.name}, {tracker}: {_describe(winner.metrics, 'MOTA', 'IDSW', 'Frag')}")


def tpm():
    """search/mots20.yaml on MOTS20-05 and its ablations, each searched on its own, in-sample."""
    variants = {
        "whole": {},
        "no appearance": {"embedder": "none"},
        "tracking only": {"tracking_only": True},
    }
    names = ["sMOTSA", "IDF1", "IDSW"]
    for title, change in variants.items():
        space = ready_space("mots20") | change
        result = _search(DATA / "mots20/train", space, "tpm", dataset={"frames": MOT17_05_FRAMES}, metrics=["identity"])
        mean = pd.read_parquet(result.table)[names].mean()
        say(f"{title}: {_describe(result.best[0].metrics, *names)}; mean of the grid: {_describe(mean, *names)}")


def depth_filter():
    """IOU on MOT17 by MOTA, with one score threshold and with the depth filter's two."""
    rest = ready_space("mot17")
    values = rest.pop("sigma_l")
    spaces = {
        "sigma_l": {"sigma_l": values},
        "th_l, th_h": {"sigma_l": -1, "th_l": values, "th_h": values},
    }
    for title, space in spaces.items():
        for winner in _search(MOT17, space | rest).best:
            say(f"{title}, {_describe_winner(winner)}")
