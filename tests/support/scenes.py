"""Generated scenes, as arrays with the columns of MOTChallenge's files."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import yaml

REPOSITORY = Path(__file__).parents[2]
FRAME = 0
ID = 1
BOX = slice(2, 6)
SCORE = 6
CLASS = 7
SMALL_GRID = {"sigma_l": [0.0, 0.3, 0.5], "sigma_h": [0.5, 0.8, 0.95], "sigma_iou": [0.1, 0.3, 0.6], "t_min": [1, 3, 6]}


@dataclass
class Scene:
    truth: np.ndarray
    """frame, id, box, flag, class, visibility"""
    detections: np.ndarray
    """frame, -1, box, score, class"""
    length: int
    size: tuple


def crowd(seed, length=30, objects=12, size=(160, 120), classes=(1, 1, 1, 1, 2, 3, 6, 7, 8, 12), life=None, ignore=0.1):
    """Objects that overlap and pause, seen by a detector with misses, doubles and ghosts. Some frames are empty."""
    random = np.random.default_rng(seed)
    span = life or length
    truth = []
    detections = []
    for identity in range(1, objects + 1):
        category = random.choice(classes) if identity > 1 else classes[0]
        first = random.integers(1 - span // 2, length)
        frames = np.arange(max(first, 1), min(max(first, 1) + random.integers(span // 3, span), length) + 1)
        frames = frames[(random.random(len(frames)) > 0.07) | (frames == frames[0])]
        start = random.uniform((-10, -10), np.subtract(size, 20))
        velocity = random.normal(0, 1.5, 2)
        corner = start + np.outer(frames - frames[0], velocity)
        box = np.column_stack([corner, np.tile(random.uniform((20, 35), (40, 70)), (len(frames), 1))])
        flag = category == classes[0] and (identity == 1 or random.random() >= ignore)
        truth.append(_rows(frames, identity, box, flag, category, 1))
        for chance, jitter, score in ((0.85, 2.0, 0.75), (0.15, 4.0, 0.4)):
            seen = random.random(len(frames)) < chance
            scores = np.clip(random.normal(score, 0.17, seen.sum()), 0.01, 1.0)
            noisy = box[seen] + random.uniform(-jitter, jitter, (seen.sum(), 4))
            detections.append(_rows(frames[seen], -1, noisy, scores, category))
    ghosts = len(np.concatenate(truth)) // 8
    box = random.uniform((0, 0, 15, 30), (*size, 40, 70), (ghosts, 4))
    frames = random.integers(1, length + 1, ghosts)
    detections.append(_rows(frames, -1, box, random.uniform(0, 0.6, ghosts), classes[0]))
    return Scene(_with_holes(truth, length, random), _with_holes(detections, length, random), length, size)


def _rows(frames, identity, box, *rest):
    columns = [np.broadcast_to(value, len(frames)) for value in (identity, *rest)]
    return np.column_stack([frames, columns[0], box, *columns[1:]]).astype(float).round(4)


def _with_holes(parts, length, random):
    rows = np.concatenate(parts)
    empty = random.integers(1, length + 1, 2)
    rows = random.permutation(rows[~np.isin(rows[:, FRAME], empty[empty != rows[0, FRAME]])])
    return rows[np.argsort(rows[:, FRAME], kind="stable")]


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(f"{value:.15g}" for value in row) + "\n" for row in np.asarray(rows).tolist()))
    return path


def read_rows(path):
    lines = Path(path).read_text().splitlines()
    return np.array([line.split(",") for line in lines], float) if lines else np.empty((0, 10))


def write_info(folder, length, size):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"[Sequence]\nseqLength={length}\nimWidth={size[0]}\nimHeight={size[1]}\nframeRate=25\n"
    (folder / "seqinfo.ini").write_text(info)


def write_mot(root, name, scene):
    folder = Path(root, name)
    write_rows(folder / "gt/gt.txt", scene.truth)
    write_rows(folder / "det/det.txt", scene.detections[:, :CLASS])
    write_info(folder, scene.length, scene.size)
    return Path(root)


def write_streets(root, count=4, seed=0, **options):
    options = {"length": 60, "objects": 14, "size": (320, 200), **options}
    for number in range(count):
        write_mot(root, f"street{number}", crowd([seed, number], **options))
    return Path(root)


def write_visdrone(root, name, scene):
    def padded(rows):
        return np.column_stack([rows[:, : CLASS + 1], np.zeros((len(rows), 2))])

    write_rows(Path(root, "annotations", f"{name}.txt"), padded(scene.truth))
    write_rows(Path(root, "detections", f"{name}.txt"), padded(scene.detections))
    Path(root, "sequences", name).mkdir(parents=True, exist_ok=True)
    cv2.imwrite(f"{root}/sequences/{name}/0000001.jpg", np.zeros(scene.size[::-1], np.uint8))
    return Path(root)


def write_detrac(root, name, scene, regions=(), detector="R-CNN"):
    def box(sides):
        return '<box left="{}" top="{}" width="{}" height="{}"/>'.format(*sides)

    lines = ['<?xml version="1.0" encoding="utf-8"?>', f'<sequence name="{name}">']
    lines += ["<ignored_region>", *map(box, regions), "</ignored_region>"]
    frames, starts = np.unique(scene.truth[:, FRAME], return_index=True)
    for frame, rows in zip(frames, np.split(scene.truth, starts[1:]), strict=True):
        targets = [f'<target id="{row[ID]:.0f}">{box(row[BOX])}</target>' for row in rows]
        lines += [f'<frame num="{frame:.0f}"><target_list>', *targets, "</target_list></frame>"]
    write_rows(Path(root, detector, f"{name}_Det_{detector}.txt"), scene.detections[:, :CLASS])
    Path(root, "annotations").mkdir(exist_ok=True)
    Path(root, "annotations", f"{name}.xml").write_text("\n".join([*lines, "</sequence>\n"]))
    return Path(root)


def write_yaml(path, document):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(yaml.safe_dump(document, sort_keys=False))
    return Path(path)


def write_spec(data, space=SMALL_GRID, tracker="iou", path="spec.yaml", **keys):
    entry = {"tracker": tracker} if space is None else {"tracker": tracker, "space": space}
    return write_yaml(path, {"name": "test", "dataset": {"path": str(data)}, "trackers": [entry], "log_top": 2, **keys})


def write_config(tracker="iou", path="config.yaml", **params):
    return write_yaml(path, {"tracker": tracker, "params": params})
