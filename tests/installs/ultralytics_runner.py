"""Runs the real Ultralytics as its users do, on a detector whose raw output is dictated. It is no part of tracktune.

    python ultralytics_runner.py JOBS.json

The library is a black box here: only `YOLO`, `predict` and `track` are called. A hook of PyTorch's puts a scene's
candidate boxes in the place of a tiny network's output, so `conf`, `max_det` and clipping are the library's own.
It takes NMS from torchvision, which loads only beside one build of PyTorch. A plain NMS stands in for that.

A job has `scene`, a folder with candidates.npy and frames/; `method`, predict or track; that method's `arguments`; and
`output`, the file to write. Candidates are (frame, centre x, centre y, width, height, score, class), and output rows
are (frame, id or -1, x1, y1, x2, y2, score, class).
"""

import json
import sys
import types
from pathlib import Path

import cv2
import numpy as np
import torch
import yaml
from ultralytics import YOLO

CLASSES = 3
NETWORK = {"nc": CLASSES, "backbone": [[-1, 1, "Conv", [16, 1, 32]]], "head": [[[0], 1, "Detect", ["nc"]]]}
SLOTS = 400
"""The network's output has room for this many candidates. Those that are not used score 0."""


def network_output(candidates):
    output = np.zeros((4 + CLASSES, SLOTS), np.float32)
    slots = np.arange(len(candidates))
    output[:4, slots] = candidates[:, 1:5].T
    output[4 + candidates[:, 6].astype(int), slots] = candidates[:, 5]
    return torch.from_numpy(output[None])


def plain_nms(boxes, scores, iou_threshold):
    """The rows, best first, that no better survivor overlaps by more than the threshold."""
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(dim=1)
    sides = torch.minimum(boxes[:, None, 2:], boxes[:, 2:]) - torch.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = sides.clamp(min=0).prod(dim=2)
    removes = (shared / (areas[:, None] + areas - shared) > iou_threshold).numpy()
    survivors = []
    for row in scores.argsort(descending=True, stable=True).tolist():
        if not removes[survivors, row].any():
            survivors.append(row)
    return torch.tensor(survivors, dtype=torch.long)


def run(scene, method, arguments, output):
    candidates = np.load(Path(scene, "candidates.npy"))
    shown = {}

    def dictate(_network, _images, own_output):
        dictated = network_output(candidates[candidates[:, 0] == shown["frame"]])
        return (dictated, *own_output[1:]) if isinstance(own_output, tuple | list) else dictated

    model = YOLO("network.yaml", task="detect")
    model.model.register_forward_hook(dictate)
    rows = []
    for frame, path in enumerate(sorted(Path(scene, "frames").iterdir()), 1):
        shown["frame"] = frame
        image = cv2.imread(str(path))
        (result,) = getattr(model, method)(image, imgsz=image.shape[:2], verbose=False, **arguments)
        boxes = result.boxes
        if method == "track" and boxes.id is None:
            continue  # bare detections: the frame has no tracks
        ids = np.full(len(boxes), -1) if boxes.id is None else boxes.id
        rows.append(np.column_stack([np.full(len(boxes), frame), ids, boxes.xyxy, boxes.conf, boxes.cls]))
    np.save(output, np.concatenate([np.empty((0, 8)), *rows]))


if __name__ == "__main__":
    sys.tracebacklimit = 0  # a failure must not show the library's source
    sys.modules["torchvision"] = types.ModuleType("torchvision")
    sys.modules["torchvision"].ops = types.SimpleNamespace(nms=plain_nms)
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    Path("network.yaml").write_text(yaml.safe_dump(NETWORK))
    for job in json.loads(Path(sys.argv[1]).read_text()):
        run(**job)
