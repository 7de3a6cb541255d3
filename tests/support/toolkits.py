"""The scoring rules of VisDrone and UA-DETRAC, written for clarity with pixel masks and dense matrices."""

import math
from collections import Counter, defaultdict

import numpy as np
from scipy.optimize import linear_sum_assignment

from tests.support.naive import iou
from tests.support.scenes import BOX, CLASS, FRAME, ID, SCORE


def rounded(values):
    return (np.sign(values) * np.floor(np.abs(values) + 0.5)).astype(int)


def pixel_mask(edges, size):
    """Indexed from 1, as the toolkits do."""
    mask = np.zeros((size[1] + 1, size[0] + 1), bool)
    for left, top, right, bottom in edges:
        mask[max(top, 1) : max(bottom + 1, 0), max(left, 1) : max(right + 1, 0)] = True
    return mask


def is_ignored(box, mask):
    left, right = np.clip([box[0], box[0] + box[2]], 1, mask.shape[1] - 1)
    top, bottom = np.clip([box[1], box[1] + box[3]], 1, mask.shape[0] - 1)
    return mask[top + 1 : bottom + 1, left + 1 : right + 1].sum() >= 0.5 * box[2] * box[3]


def _frames(rows):
    frames = defaultdict(dict)
    for row in rows:
        frames[int(row[FRAME])][row[ID]] = row[BOX]
    return frames


def _new_pairs(overlaps, greedy):
    if greedy:
        pairs = {}
        for target, track in sorted(overlaps, key=overlaps.get, reverse=True):
            if target not in pairs and track not in pairs.values():
                pairs[target] = track
        return pairs
    targets = sorted({target for target, _ in overlaps})
    tracks = sorted({track for _, track in overlaps})
    cost = np.array([[1 - overlaps.get((target, track), -1e4) for track in tracks] for target in targets])
    chosen = zip(*linear_sum_assignment(cost.reshape(len(targets), len(tracks))), strict=True)
    return {targets[row]: tracks[column] for row, column in chosen if cost[row, column] <= 1}


def _overlaps(objects, boxes):
    """By (target, track), on one frame."""
    return {(target, track): iou(objects[target], boxes[track]) for target in objects for track in boxes}


def clear(truth, output, new, keep, greedy):
    """The counts, and each object's matched share and number of boxes.

    A match needs an overlap of `new` to start, and of `keep` to go on.
    """
    objects = _frames(truth)
    boxes = _frames(output)
    counts = Counter()
    pairs = {}
    last_partner = {}
    matched_frames = defaultdict(list)
    for frame in range(1, max([0, *objects, *boxes]) + 1):
        overlaps = _overlaps(objects[frame], boxes[frame])
        pairs = {target: track for target, track in pairs.items() if overlaps.get((target, track), 0) >= keep}
        free = {
            (target, track): overlap
            for (target, track), overlap in overlaps.items()
            if overlap >= new and target not in pairs and track not in pairs.values()
        }
        pairs |= _new_pairs(free, greedy)
        for target, track in pairs.items():
            if last_partner.get(target, track) != track and target in objects[frame - 1]:
                counts["IDSW"] += 1
            if matched_frames[target] and matched_frames[target][-1] != frame - 1:
                counts["Frag"] += 1
            if overlaps[target, track] >= new:
                counts["overlap"] += overlaps[target, track]
            last_partner[target] = track
            matched_frames[target].append(frame)
        counts["TP"] += len(pairs)
    counts.update(FP=len(output) - counts["TP"], FN=len(truth) - counts["TP"], truth=len(truth), output=len(output))
    return counts, [(len(matched_frames[target]) / size, size) for target, size in Counter(truth[:, ID]).items()]


def _identity_matches(truth, output):
    objects = _frames(truth)
    boxes = _frames(output)
    shared = np.zeros((1000, 1000))
    for frame in objects:
        for (target, track), overlap in _overlaps(objects[frame], boxes[frame]).items():
            if overlap >= 0.5:
                shared[int(target), int(track)] += 1
    shared = shared[shared.any(axis=1)][:, shared.any(axis=0)]
    return shared[linear_sum_assignment(-shared)].sum()


def _metrics(counts):
    errors = counts["FN"] + counts["FP"] + counts["IDSW"]
    return {name: counts[name] for name in ("FP", "FN", "IDSW", "Frag", "MT", "ML")} | {
        "MOTA": 100 * (1 - errors / counts["truth"]),
        "MOTP": 100 * counts["overlap"] / max(counts["TP"], 1),
    }


def visdrone(truth, output, size, year):
    def outside(rows, marking):
        boxes = np.maximum(rounded(marking[:, BOX]), 1)
        edges = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        is_region = np.isin(marking[:, CLASS], (0, 11))
        masks = {frame: pixel_mask(edges[is_region & (marking[:, FRAME] == frame)], size) for frame in rows[:, FRAME]}
        return rows[[not is_ignored(np.maximum(rounded(row[BOX]), 1), masks[row[FRAME]]) for row in rows]]

    total = Counter()
    cleaned = outside(truth, truth)
    output = outside(output, cleaned if year == 2018 else truth)
    cleaned = cleaned if year == 2018 else cleaned[~np.isin(cleaned[:, CLASS], (0, 11))]
    output = output[output[:, FRAME] <= cleaned[:, FRAME].max()]
    for category in {1, 4, 5, 6, 9} & set(cleaned[:, CLASS]):
        objects = cleaned[cleaned[:, CLASS] == category]
        boxes = output[output[:, CLASS] == category]
        counts, shares = clear(objects, boxes, new=0.5, keep=0.5, greedy=False)
        for share, length in shares:
            if share < 0.2:
                counts["ML"] += 1
            elif share <= 0.8 and boxes[:, FRAME].max(initial=0) >= length:
                counts["PT"] += 1
            elif share >= 0.8:
                counts["MT"] += 1
        total.update(counts, IDTP=_identity_matches(objects, boxes), frames=objects[:, FRAME].max())
    identity = 200 * total["IDTP"] / (total["truth"] + total["output"])
    return _metrics(total) | {"PT": total["PT"], "IDF1": identity, "FAR": total["FP"] / total["frames"]}


def detrac(truth, detections, regions, tracker):
    """The PR metrics of one sequence. `tracker` goes from detections to output."""
    regions = np.array(regions)
    mask = pixel_mask(rounded(np.hstack([regions[:, :2], regions[:, :2] + regions[:, 2:]])), (960, 540))
    truth = np.column_stack([truth[:, :2], np.maximum(rounded(truth[:, BOX]), 1)])
    visible = truth[[not is_ignored(rounded(row[BOX]), mask) for row in truth]]
    seen = {identity: visible[visible[:, ID] == identity, FRAME] for identity in truth[:, ID]}
    truth = truth[[(seen[row[ID]] <= row[FRAME]).any() and (seen[row[ID]] >= row[FRAME]).any() for row in truth]]
    curve = []
    values = []
    for threshold in range(11):
        kept = detections[detections[:, SCORE] >= threshold / 10]
        hits = _detector_hits(truth, kept)
        output = tracker(kept)
        output = output[np.array([not is_ignored(rounded(row[BOX]), mask) for row in output], bool)]
        counts, shares = clear(truth, output, new=0.7, keep=0.8 * 0.7, greedy=True)
        counts["MT"] = 100 * np.mean([share > 0.8 for share, _ in shares])
        counts["ML"] = 100 * np.mean([share < 0.2 for share, _ in shares])
        curve.append((hits / len(kept) if len(kept) else 1, hits / len(truth)))
        values.append(_metrics(counts))
    return {
        f"PR-{name}": sum(math.dist(*curve[k : k + 2]) * (values[k][name] + values[k + 1][name]) / 4 for k in range(10))
        for name in values[0]
    }


def _detector_hits(truth, detections):
    free = _frames(truth)
    hits = 0
    for row in detections[np.argsort(-detections[:, SCORE], kind="stable")]:
        overlaps = {target: iou(box, row[BOX]) for target, box in free[int(row[FRAME])].items()}
        if max(overlaps.values(), default=0) >= 0.7:
            del free[int(row[FRAME])][max(overlaps, key=overlaps.get)]
            hits += 1
    return hits
