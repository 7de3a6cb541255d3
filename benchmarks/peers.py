"""The other tools. As a program: `python -m benchmarks.peers motrics|trackeval DATA RESULTS` prints the MOTA."""

import shutil
import sys
from pathlib import Path


def motrics_load(data, results):
    """The truth and the result of each sequence that has a result file, as motrics reads them."""
    import motrics

    return [
        (motrics.load_motchallenge_gt(Path(data, path.stem, "gt/gt.txt")), motrics.load_motchallenge(path))
        for path in sorted(Path(results).glob("*.txt"))
    ]


def motrics_mota(sequences, all_metrics):
    """The MOTA of all sequences. `all_metrics` has motrics work out the identity metrics and HOTA too."""
    import motrics

    errors = 0
    truth_count = 0
    for truth, result in sequences:
        truth_ids, truth_boxes, ids, boxes = motrics.preprocess_motchallenge(truth, result)
        if all_metrics:
            clear = motrics.evaluate(motrics.Frames(truth_ids, truth_boxes), motrics.Frames(ids, boxes)).clear
        else:
            clear = motrics.compute_clear(truth_ids, truth_boxes, ids, boxes)
        count = sum(map(len, truth_ids))
        errors += (1 - clear.mota) * count
        truth_count += count
    return 100 * (1 - errors / truth_count)


def frames_of(sequence):
    """For each frame of one of tracktune's sequences, its detections as rows of corners and a score."""
    import numpy as np

    rows = sequence.detections
    table = np.column_stack([rows.box[:, :2], rows.box[:, :2] + rows.box[:, 2:], rows.score])
    return np.split(table, rows.starts(sequence.length)[1:-1])


def fastest_trial(data, sequences):
    """A function that runs pyxtrackers' ByteTrack and scores it by motrics, with all metrics and all in memory."""
    import motrics
    import pyxtrackers

    inputs = [
        (motrics.load_motchallenge_gt(Path(data, sequence.title, "gt/gt.txt")), frames_of(sequence))
        for sequence in sequences
    ]

    def trial():
        for truth, frames in inputs:
            tracker = pyxtrackers.BYTETracker()
            result = {}
            for frame, detections in enumerate(frames, start=1):
                rows = tracker.update(detections)
                if len(rows):
                    result[frame] = (rows[:, 4].astype(int).tolist(), rows[:, :4].tolist())
            motrics_mota([(truth, result)], all_metrics=True)

    return trial


def roboflow_trial(data, sequences, tracker):
    """A function that runs Roboflow's tuner for one trial, of the tracker's defaults, with all metrics."""
    import optuna
    from trackers.tune import Tuner

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    folder = Path("roboflow")
    for kind in ("gt", "det"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for sequence in sequences:
            shutil.copyfile(Path(data, sequence.title, kind, f"{kind}.txt"), folder / kind / f"{sequence.title}.txt")
    return Tuner(tracker, folder / "gt", folder / "det", metrics=["CLEAR", "HOTA", "Identity"], n_trials=1).run


if __name__ == "__main__":
    peer, data, results = sys.argv[1:]
    if peer == "motrics":
        print(motrics_mota(motrics_load(data, results), all_metrics=True))
    else:
        from tests.support.official import score_boxes

        print(score_boxes(data, results, [path.stem for path in Path(results).glob("*.txt")])["MOTA"])
