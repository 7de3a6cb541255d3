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
    """The selected detections of each frame."""
    frames = defaultdict(list)
    for row in rows.tolist():
        frame = int(row[0])
        category = row[7] if len(row) > 7 else -1
        frames[frame].append(Seen(frame=frame, box=tuple(row[2:6]), score=row[6], category=category))
    for frame, detections in frames.items():
        if nms_t is not None:
            detections = suppress(detections, nms_t)
        frames[frame] = [detection for detection in detections if detection.score >= sigma_l]
    return frames


def suppress(detections, nms_t):
    def covered(a, b):
        width = max(0, min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]) + 1)
        height = max(0, min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1]) + 1)
        return width * height / ((a[2] + 1) * (a[3] + 1))

    kept = []
    for detection in sorted(detections, key=lambda detection: -detection.score):
        if all(covered(detection.box, better.box) <= nms_t for better in kept):
            kept.append(detection)
    return [detection for detection in detections if detection in kept]


def associate(boxes, detections, sigma_iou, association):
    """From the place of a running track to that of its detection."""
    if association == "greedy":
        pairs = {}
        free = list(range(len(detections)))
        for track, box in enumerate(boxes):
            best = max(free, key=lambda place: iou(box, detections[place].box), default=None)
            if best is not None and iou(box, detections[best].box) >= sigma_iou:
                pairs[track] = best
                free.remove(best)
        return pairs
    overlaps = [[iou(box, detection.box) for detection in detections] for box in boxes]
    overlaps = np.reshape(overlaps, (len(boxes), len(detections)))
    chosen = zip(*linear_sum_assignment(np.where(overlaps >= sigma_iou, 1 - overlaps, 1e4)), strict=True)
    return {track: place for track, place in chosen if overlaps[track, place] >= sigma_iou}


def unmatched(detections, pairs):
    return [detection for place, detection in enumerate(detections) if place not in pairs.values()]


def kept_rows(tracks, sigma_h, t_min):
    """The rows of the tracks that are good and long enough, without visual boxes after their last detection."""
    rows = []
    identity = 0
    for track in tracks:
        detections = [seen for seen in track if seen.score is not None]
        best = max(detection.score for detection in detections)
        if best < sigma_h or len(detections) < t_min:
            continue
        identity += 1
        votes = Counter(detection.category for detection in detections)
        category = max(sorted(votes), key=votes.get)
        for seen in track:
            if seen.frame <= detections[-1].frame:
                score = best if seen.score is None else seen.score
                rows.append((seen.frame, identity, *seen.box, score, category))
    return np.array(sorted(rows)).reshape(-1, 8)


def shown_rows(tracks, frames, sigma_h, t_min):
    """The rows that a live system sees: a track's from the frame on which it is good and long enough."""
    shown_tracks = []
    for track in tracks:
        for length in range(t_min, len(track) + 1):
            if max(seen.score for seen in track[:length]) >= sigma_h:
                shown_tracks.append(track[length - 1 :])
                break
    shown_tracks.sort(key=lambda track: (track[0].frame, frames[track[0].frame].index(track[0])))
    rows = [
        (seen.frame, identity, *seen.box, seen.score, seen.category)
        for identity, track in enumerate(shown_tracks, start=1)
        for seen in track
    ]
    return np.array(sorted(rows)).reshape(-1, 8)


def track_iou(rows, sigma_l=0.0, sigma_h=0.5, sigma_iou=0.5, t_min=2, association="greedy", nms_t=None, online=False):
    frames = by_frame(rows, sigma_l, nms_t)
    tracks = []
    running = []
    for frame in range(1, max(frames, default=0) + 1):
        detections = frames[frame]
        pairs = associate([track[-1].box for track in running], detections, sigma_iou, association)
        for track, place in pairs.items():
            running[track].append(detections[place])
        born = [[detection] for detection in unmatched(detections, pairs)]
        running = [track for place, track in enumerate(running) if place in pairs] + born
        tracks += born
    if online:
        return shown_rows(tracks, frames, sigma_h, t_min)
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
        succeeded, box = tracker.update(images[frame])
        if not succeeded or min(box[2:]) <= 0:
            return
        yield Seen(frame=frame, box=box, score=None, category=None)


def track_viou(
    rows, read, sigma_l=0.0, sigma_h=0.5, sigma_iou=0.5, t_min=2, association="hungarian", ttl=8, visual="medianflow"
):
    """`read` gives the image of a frame, counted from 1."""
    frames = by_frame(rows, sigma_l, None)
    images = {}
    tracks = []
    running = []  # numbers of the tracks that can take a detection
    waiting = []  # numbers of those that only a backward path can still reach
    paths = {}
    for frame in range(1, max(frames, default=0) + 1):
        images[frame] = read(frame)
        images.pop(frame - ttl - 2, None)
        detections = frames[frame]
        pairs = associate([tracks[number][-1].box for number in running], detections, sigma_iou, association)
        for place, number in enumerate(list(running)):
            track = tracks[number]
            if place in pairs:
                track.append(detections[pairs[place]])
                continue
            if track[-1].score is not None:
                paths[number] = visual_path(visual, images, track[-1], 1, ttl)
            step = next(paths[number], None)
            if step is not None:
                track.append(step)
            if step is None or all(seen.score is None for seen in track[-ttl:]):
                running.remove(number)
                waiting.append(number)
        for start in unmatched(detections, pairs):
            waiting = [number for number in waiting if tracks[number][-1].frame >= frame - ttl]
            backwards = visual_path(visual, images, start, -1, ttl) if waiting else ()
            number = _merge(start, backwards, tracks, waiting, sigma_iou)
            if number is None:
                number = len(tracks)
                tracks.append([start])
            running = sorted([*running, number])
    return kept_rows(tracks, sigma_h, t_min)


def _merge(start, backwards, tracks, waiting, sigma_iou):
    """Join a new detection to the first waiting track that its backward path meets, and return its number."""
    later = [start]
    for step in backwards:
        for number in sorted(waiting, key=lambda number: -len(tracks[number])):
            track = tracks[number]
            last_detection = max(seen.frame for seen in track if seen.score is not None)
            met = [seen for seen in track if seen.frame == step.frame > last_detection]
            if met and iou(step.box, met[0].box) >= sigma_iou:
                tracks[number] = [seen for seen in track if seen.frame <= step.frame] + later
                waiting.remove(number)
                return number
        later.insert(0, step)
    return None
