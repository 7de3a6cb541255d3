"""A generated film from a shaking camera, with what a detector's network gives for it before NMS."""

from pathlib import Path

import cv2
import numpy as np

SIZE = (320, 192)
"""Multiples of 32, which YOLO neither scales nor pads."""
CLASSES = 3


def camera_path(random, length):
    """(length, 2, 3) from the street to each frame. The camera drifts, turns and zooms, and is sometimes knocked."""
    is_knocked = random.random((length, 1)) < 0.08
    shift = np.cumsum(random.normal(0, np.where(is_knocked, 6.0, 1.0), (length, 2)), axis=0)
    degrees = np.cumsum(random.normal(0, 0.3, length))
    zoom = np.exp(np.cumsum(random.normal(0, 0.004, length)))
    centre = (SIZE[0] / 2, SIZE[1] / 2)
    views = np.array([cv2.getRotationMatrix2D(centre, *turn) for turn in zip(degrees, zoom, strict=True)])
    views[:, :, 2] += shift
    return views


def write_frames(folder, random, views, black=()):
    """A PNG of a speckled street for each view. The frames in `black`, counted from 1, have no corners at all."""
    speckles = random.integers(0, 256, (SIZE[1] // 8, SIZE[0] // 8, 3), np.uint8)
    street = cv2.resize(speckles, SIZE, interpolation=cv2.INTER_CUBIC)
    Path(folder).mkdir(parents=True)
    for frame, view in enumerate(views, 1):
        image = cv2.warpAffine(street, view, SIZE, borderMode=cv2.BORDER_REFLECT)
        cv2.imwrite(f"{folder}/{frame:06d}.png", np.zeros_like(image) if frame in black else image)
    return Path(folder)


def candidates(random, views, objects):
    """(boxes, 7) frame, centre x, centre y, width, height, score, class.

    Objects cross each other and the border, are hidden for up to ten frames at a time, and change class now and then.
    There are weak boxes, near copies for NMS to remove, false boxes, and frames without any box. Some boxes are exactly
    those of the frame before, so that a direction between the two consists of rounding errors.
    """
    length = len(views)
    parts = [_false_boxes(random, length)]
    for number in range(objects):
        if number % 3 != 2:
            frames, box = _walk(random, views)
            category = np.where(random.random(len(frames)) < 0.05, 0, random.integers(CLASSES))
        else:  # it sways beside the one before, so that NMS removes one of the two at times
            box = box.copy()
            box[:, 0] += box[:, 2] * (0.35 + 0.3 * np.sin(frames / 4))
        score = np.clip(random.normal(random.uniform(0.65, 0.95), 0.15, len(frames)), 0.03, 0.97)
        for chance, jitter, share_of_score in ((0.93, 0.8, 1.0), (0.5, 1.8, 0.93), (0.1, 4.0, 0.5)):
            seen = random.random(len(frames)) < chance
            noisy = box + random.normal(0, jitter, box.shape)
            repeats = np.flatnonzero(random.random(len(frames) - 1) < 0.25)
            noisy[repeats + 1] = noisy[repeats]
            scores = share_of_score * score + random.uniform(0, 0.02, len(frames))
            parts.append(np.column_stack([frames, noisy, scores, category])[seen])
    rows = np.concatenate(parts)
    centre = rows[:, 1:3]
    reach = rows[:, 3:5] / 2 - 2
    is_in_view = ((centre + reach > 0) & (centre - reach < SIZE) & (reach > 0)).all(axis=1)
    empty = random.integers(1, length + 1, 3)
    return rows[is_in_view & ~np.isin(rows[:, 0], [*empty, empty[0] + 1])]


def _walk(random, views):
    """The frames in which one object can be seen, and its boxes as centre and size."""
    length = len(views)
    first = max(1, random.integers(-length // 2, length - 10))
    frames = np.arange(first, min(first + random.integers(15, length), length) + 1)
    velocity = random.normal(0, 1.2, 2) + np.cumsum(random.normal(0, 0.15, (len(frames), 2)), axis=0)
    place = random.uniform((0, 0), SIZE) + np.cumsum(velocity, axis=0)
    view = views[frames - 1]
    centre = np.einsum("nij,nj->ni", view[:, :, :2], place) + view[:, :, 2]
    size = random.uniform((22, 35), (45, 80)) * np.exp(random.normal(0, 0.005) * (frames - first))[:, None]
    is_seen = np.ones(len(frames), bool)
    for start in random.integers(0, len(frames), 2):
        is_seen[start : start + random.integers(1, 11)] = False
    return frames[is_seen], np.column_stack([centre, size])[is_seen]


def _false_boxes(random, length):
    box = random.uniform((0, 0, 15, 25), (*SIZE, 45, 80), (length, 4))
    frames = random.integers(1, length + 1, length)
    return np.column_stack([frames, box, random.uniform(0.02, 0.85, length), random.integers(CLASSES, size=length)])


def write_film(folder, seed, length=70, objects=33):
    """frames/ and candidates.npy."""
    random = np.random.default_rng(seed)
    views = camera_path(random, length)
    write_frames(Path(folder, "frames"), random, views, black=(length // 2,))
    np.save(Path(folder, "candidates.npy"), candidates(random, views, objects))
    return Path(folder)
