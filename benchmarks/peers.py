"""The other tools. As a program: `python -m benchmarks.peers motrics|trackeval DATA RESULTS` prints the MOTA."""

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


if __name__ == "__main__":
    peer, data, results = sys.argv[1:]
    if peer == "motrics":
        print(motrics_mota(motrics_load(data, results), all_metrics=True))
    else:
        from tests.support.official import score_boxes

        print(score_boxes(data, results, [path.stem for path in Path(results).glob("*.txt")])["MOTA"])
