"""What a point of an IOU grid costs."""

import numpy as np

import tracktune
from benchmarks import peers
from benchmarks.measuring import DATA, FRCNN, LARGE_GRID, MOT17, MOT17_GRID, cpu_seconds, say, say_against, search
from tests.support import scenes
from tracktune.datasets.dataset import Dataset


def mot17():
    """CPU time of the whole command for each point, against motrics scoring one FRCNN result in memory."""
    config = scenes.REPOSITORY / "trackers/mot17-iou-frcnn.yaml"
    tracktune.track(config, FRCNN, "results")
    loaded = peers.motrics_load(MOT17, "results")
    assert (
        abs(peers.motrics_mota(loaded, all_metrics=False) - tracktune.evaluate(FRCNN, "results").metrics["MOTA"]) < 0.1
    )
    for metrics, targets in ((["clear"], (200, 500)), (["clear", "identity", "hota"], (50, 100))):
        peer = cpu_seconds(lambda: peers.motrics_mota(loaded, all_metrics=len(metrics) > 1))  # noqa: B023
        say(f"motrics, {'+'.join(metrics)}: {peer:.3f} CPU s")
        for grid, target in zip((MOT17_GRID, LARGE_GRID), targets, strict=True):
            cost = search(MOT17, grid, metrics=metrics)
            say_against(f"{cost.json['points']:,} points ({cost})", peer * cost.json["points"] / cost.cpu, least=target)


def _write_dense_visdrone():
    """Generated: 2,846 frames in 7 sequences; 450 detections a frame, most of them faint doubles."""
    for number, length in enumerate((464, 349, 233, 363, 978, 184, 275)):
        classes = (1, 1, 1, 4, 4, 4, 5, 6, 9, 2, 0)
        objects = (length + 100) * 2 // 5
        scene = scenes.crowd(number, length, objects, size=(1904, 1071), classes=classes, life=200)
        random = np.random.default_rng(number)
        detections = scene.detections
        detections[np.isin(detections[:, scenes.CLASS], (0, 2)), scenes.CLASS] = 1
        faint = detections[random.integers(len(detections), size=450 * length - len(detections))]
        faint[:, scenes.BOX] += random.normal(0, (25, 25, 3, 3), (len(faint), 4)).round(2)
        faint[:, scenes.SCORE] = (10 ** random.uniform(-4, -0.7, len(faint))).round(4)
        scene.detections = np.vstack([detections, faint])
        scenes.write_visdrone("visdrone", f"uav{number}", scene)
    return "visdrone"


def protocols():
    """CPU time of the whole command for each detection and point, against MOT17's; for DETRAC, each threshold too."""
    grid = {name: values for name, values in LARGE_GRID.items() if name != "sigma_l"}
    data_sets = {
        "MOT17": FRCNN,
        "UA-DETRAC": tracktune.Data(DATA / "detrac", detectors=("R-CNN",)),
        "VisDrone, generated": tracktune.Data(_write_dense_visdrone()),
    }
    costs = {}
    for name, data in data_sets.items():
        dataset = Dataset(data)
        scores = np.concatenate([sequence.detections.score for sequence in dataset.load()])
        # A set, since thresholds that keep the same detections are tracked once.
        kept = {int((scores >= threshold).sum()) for threshold in dataset.rules.thresholds or [0]}
        cost = search(data.path, grid, "iou", "--detector", dataset.detectors[0])
        costs[name] = 1e9 * cost.cpu / cost.json["points"] / sum(kept)
        say_against(f"{name} ({cost}): {costs[name]:.2f} ns", costs[name] / costs["MOT17"], most=2)


def dense():
    """100,000 points at VisDrone's real density, on generated data: the memory of all processes together."""
    grid = MOT17_GRID | {"nms_t": [0.5, 0.7], "sigma_l": [0, 0.001, 0.01, 0.1, 0.5], "association": "hungarian"}
    cost = search(_write_dense_visdrone(), grid | {"t_min": {"low": 1, "high": 100}}, watch_memory=True)
    say_against(f"{cost.json['points']:,} points ({cost})", cost.all_gigabytes, most=4, unit=" GB")
