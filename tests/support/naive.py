"""IOU and V-IOU written for clarity, with nothing cached or compiled. Rows have MOTChallenge's columns."""

from collections import Counter, defaultdict, namedtuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

Seen = namedtuple("Seen", "frame box score category")
"""A visual box has no score."""
VISUAL = {"medianflow": "MedianFlow", "kcf": "KCF", "mosse": "MOSSE", "csrt": "CSRT"}


def iou(a, b):
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    if width <= 0 or height <= 0:
        return 0.0
    areas = [((box[0] + box[2]) - box[0]) * ((box[1] + box[3]) - box[1]) for box in (a, b)]
    return width * height / (areas[0] + areas[1] - width * height)


def by_frame(rows, sigma_l, nms_t):
    frames = defaultdict(list)
    for row in rows.tolist():
        frames[int(row[0])].append(Seen(int(row[0]), tuple(row[2:6]), row[6], row[7] if len(row) > 7 else -1))
    for frame, found in frames.items():
        frames[frame] = [each for each in (found if nms_t is None else suppress(found, nms_t)) if each.score >= sigma_l]
    return frames


def suppress(found, nms_t):
    def covered(a, b):
        width = max(0, min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]) + 1)
        height = max(0, min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]) + 1)
        return width * height / ((a[2] + 1) * (a[3] + 1))

    kept = []
    for each in sorted(found, key=lambda each: -each.score):
        if all(covered(each.box, other.box) <= nms_t for other in kept):
            kept.append(each)
    return [each for each in found if each in kept]


def associate(boxes, found, sigma_iou, association):
    """From the place of a running track to that of its detection."""
    if association == "greedy":
        pairs, free = {}, list(range(len(found)))
        for track, box in enumerate(boxes):
            best = max(free, key=lambda at: iou(box, found[at].box), default=None)
            if best is not None and iou(box, found[best].box) >= sigma_iou:
                pairs[track] = best
                free.remove(best)
        return pairs
    overlap = np.array([[iou(box, each.box) for each in found] for box in boxes]).reshape(len(boxes), len(found))
    chosen = zip(*linear_sum_assignment(np.where(overlap >= sigma_iou, 1 - overlap, 1e4)), strict=True)
    return {track: at for track, at in chosen if overlap[track, at] >= sigma_iou}


def kept_rows(tracks, sigma_h, t_min):
    rows, identity = [], 0
    for track in tracks:
        detected = [each for each in track if each.score is not None]
        best, votes = max(each.score for each in detected), Counter(each.category for each in detected)
        if best >= sigma_h and len(detected) >= t_min:
            identity, category = identity + 1, max(sorted(votes), key=votes.get)
            rows += [
                (each.frame, identity, *each.box, best if each.score is None else each.score, category)
                for each in track
                if each.frame <= detected[-1].frame
            ]
    return np.array(sorted(rows)).reshape(-1, 8)


def track_iou(rows, sigma_l=0.0, sigma_h=0.5, sigma_iou=0.5, t_min=2, association="greedy", nms_t=None):
    frames, tracks, running = by_frame(rows, sigma_l, nms_t), [], []
    for frame in range(1, max(frames, default=0) + 1):
        found = frames[frame]
        pairs = associate([track[-1].box for track in running], found, sigma_iou, association)
        for track, at in pairs.items():
            running[track].append(found[at])
        born = [[each] for at, each in enumerate(found) if at not in pairs.values()]
        running = [track for at, track in enumerate(running) if at in pairs] + born
        tracks += born
    return kept_rows(tracks, sigma_h, t_min)


def visual_path(visual, images, start, direction, ttl):
    """The visual boxes from a detection, until the tracker fails."""
    height, width = images[start.frame].shape[:2]
    left, right = np.clip([start.box[0], start.box[0] + start.box[2]], 0, width - 1)
    top, bottom = np.clip([start.box[1], start.box[1] + start.box[3]], 0, height - 1)
    tracker = getattr(cv2.legacy, f"Tracker{VISUAL[visual]}_create")()
    if min(right - left, bottom - top) < 1:
        return
    tracker.init(images[start.frame], (left, top, right - left, bottom - top))
    for frame in range(start.frame + direction, max(0, start.frame + direction * (ttl + 1)), direction):
        found, box = tracker.update(images[frame])
        if not found or min(box[2:]) <= 0:
            return
        yield Seen(frame, box, None, None)


def track_viou(
    rows, read, sigma_l=0.0, sigma_h=0.5, sigma_iou=0.5, t_min=2, association="hungarian", ttl=8, visual="medianflow"
):
    """`read` gives the image of a frame, counted from 1."""
    frames, images = by_frame(rows, sigma_l, None), {}
    tracks, running, waiting, paths = [], [], [], {}
    for frame in range(1, max(frames, default=0) + 1):
        images[frame] = read(frame)
        images.pop(frame - ttl - 2, None)
        found = frames[frame]
        pairs = associate([tracks[number][-1].box for number in running], found, sigma_iou, association)
        for at, number in enumerate(list(running)):
            track = tracks[number]
            if at in pairs:
                track.append(found[pairs[at]])
                continue
            if track[-1].score is not None:
                paths[number] = visual_path(visual, images, track[-1], 1, ttl)
            step = next(paths[number], None)
            track += [step] if step else []
            if step is None or all(each.score is None for each in track[-ttl:]):
                running.remove(number)
                waiting.append(number)
        for start in (each for at, each in enumerate(found) if at not in pairs.values()):
            waiting = [number for number in waiting if tracks[number][-1].frame >= frame - ttl]
            backwards = visual_path(visual, images, start, -1, ttl) if waiting else ()
            number = _merge(start, backwards, tracks, waiting, sigma_iou)
            if number is None:
                number = len(tracks)
                tracks.append([start])
            running = sorted([*running, number])
    return kept_rows(tracks, sigma_h, t_min)


def _merge(start, backwards, tracks, waiting, sigma_iou):
    later = [start]
    for step in backwards:
        for number in sorted(waiting, key=lambda number: -len(tracks[number])):
            track = tracks[number]
            last_detection = max(each.frame for each in track if each.score is not None)
            met = [each for each in track if each.frame == step.frame > last_detection]
            if met and iou(step.box, met[0].box) >= sigma_iou:
                tracks[number] = [each for each in track if each.frame <= step.frame] + later
                waiting.remove(number)
                return number
        later.insert(0, step)
    return None
