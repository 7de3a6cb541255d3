"""No result depends on which trials share a task."""

import pytest

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_figures, assert_same_table, figures_of, table_rows
from tests.support.own_code import write
from tracktune.execution.sizing import BatchSizer
from tracktune.trackers.registry import BUILT_IN

EVERY_STAGE = """\
import numpy as np
from tracktune import Params, Plugin, Stage, param

class Own(Params):
    lowest: float = param(0.0, stage=Stage.SELECT)
    life: int = param(5, stage=Stage.LINK)
    t_min: int = param(1, stage=Stage.KEEP)

class Mine(Plugin):
    Params = Own

    def update(self, frame):
        generation = frame.index // (self.params.life + self.params.t_min)
        return np.where(frame.scores > self.params.lowest, 1000 * generation + np.arange(len(frame.scores)), -1)
"""
SHARED = {"sigma_l": [0.0, 0.001, 0.7], "t_min": [1, 4]}
"""Two of the floors select the same detections."""
SPACES = {
    "iou": SHARED | {"sigma_iou": [0.2, 0.6], "nms_t": [0.1, 0.3]},
    "viou": SHARED | {"ttl": [0, 2]},
    "tpm": SHARED | {"th_link": [0.2, 0.6]},
    "motion": SHARED | {"spread": [0.1, 0.8]},
    "kalman": {"min_confidence": [0.2, 0.9], "memory": [0.1, 2.0]},
    **{name: {"lost_track_buffer": [1, 30]} for name in ("sort", "bytetrack", "ocsort")},
    **{f"ultralytics-{name}": {"conf": [0.1, 0.7], "track_buffer": [1, 30]} for name in ("bytetrack", "ocsort")},
    **{f"ultralytics-{name}": {"conf": [0.1, 0.7], "max_det": [3, 300]} for name in ("botsort", "tracktrack")},
    "mine.py:Mine": {"lowest": [0.0, 0.7, 9.0], "life": [2, 20], "t_min": [1, 4]},
}


@pytest.mark.parametrize("tracker", [*BUILT_IN, "mine.py:Mine"])
def test_every_batch_size_gives_the_table_that_eval_gives(filmed, unlogged, monkeypatch, tracker):
    write("mine.py", EVERY_STAGE)
    spec = scenes.write_spec(filmed, SPACES[tracker], tracker)
    results = []
    for size in (1, 4, 100):
        monkeypatch.setattr(BatchSizer, "size", lambda *_, size=size, **__: size)
        results.append(tracktune.run_search(spec, workers=0, detectors=("jumpy",), store=f"store-{size}"))
        assert_same_table(results[0].table, results[-1].table)
    data = tracktune.Data(filmed, detectors=("jumpy",))
    for row in table_rows(results[-1])[-2:]:
        config = {"tracker": tracker, "params": {name: row[name] for name in SPACES[tracker]}}
        assert_same_figures(tracktune.evaluate(data, config=config).metrics, figures_of(row))
