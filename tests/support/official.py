"""TrackEval, run on files."""

import contextlib
import io
import shutil
from pathlib import Path

import numpy as np

with contextlib.redirect_stdout(io.StringIO()):
    import trackeval

QUIET = {"PRINT_CONFIG": False}
COUNTS = {"FP": "CLR_FP", "FN": "CLR_FN", "IDSW": "IDSW", "Frag": "Frag", "MT": "MT", "PT": "PT", "ML": "ML"}
RATIOS = {name: name for name in ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "IDP", "IDR")}
RATIOS |= {"Recall": "CLR_Re", "Precision": "CLR_Pr"}
MASK_RATIOS = {"sMOTSA": "sMOTA", "MOTSA": "MOTA", "MOTSP": "MOTP"}


def _open(kind, data, results, sequences, **config):
    results = Path(results).absolute()
    return kind(
        {
            "GT_FOLDER": str(data),
            "TRACKERS_FOLDER": str(results.parent),
            "TRACKERS_TO_EVAL": [results.name],
            "TRACKER_SUB_FOLDER": "",
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": sequences if isinstance(sequences, dict) else dict.fromkeys(sequences),
            **QUIET,
            **config,
        }
    )


def score_boxes(data, results, sequences, benchmark="MOT17"):
    dataset = _open(trackeval.datasets.MotChallenge2DBox, data, results, sequences, BENCHMARK=benchmark)
    return _score(dataset, "pedestrian", RATIOS)


def score_masks(data, results, sequences):
    return _score(_open(trackeval.datasets.MOTSChallenge, data, results, sequences), "pedestrian", RATIOS | MASK_RATIOS)


def score_kitti_masks(data, results, lengths, category):
    location = "{gt_folder}/instances_txt/{seq}.txt"
    dataset = _open(trackeval.datasets.KittiMOTS, data, results, lengths, GT_LOC_FORMAT=location)
    return _score(dataset, category, RATIOS | MASK_RATIOS)


def score_kitti(data, results, category):
    """`results` is a folder, or a zip in a folder of its own."""
    results = Path(results)
    if results.suffix != ".zip":
        return _score(_open(trackeval.datasets.Kitti2DBox, data, results, ()), category, RATIOS)
    # With zipped results, TrackEval wants the truth zipped too.
    shutil.make_archive(Path(data, "data"), "zip", Path(data, "label_02"))
    zipped = {"INPUT_AS_ZIP": True, "TRACKER_SUB_FOLDER": results.stem}
    return _score(_open(trackeval.datasets.Kitti2DBox, data, results.parent, (), **zipped), category, RATIOS)


def _score(dataset, category, ratios):
    metrics = [trackeval.metrics.CLEAR(dict(QUIET)), trackeval.metrics.Identity(dict(QUIET)), trackeval.metrics.HOTA()]
    scored = [{} for _ in metrics]
    for name in dataset.seq_list:
        data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data(dataset.tracker_list[0], name), category)
        for metric, sequences in zip(metrics, scored, strict=True):
            sequences[name] = metric.eval_sequence(data)
    total = {}
    for metric, sequences in zip(metrics, scored, strict=True):
        total |= metric.combine_sequences(sequences)
    counts = {name: int(total[key]) for name, key in COUNTS.items()}
    return counts | {name: 100 * float(np.mean(total[key])) for name, key in ratios.items()}
