"""Writes boxes as the labelling tools and converters write them in XML and JSON.

Each writer takes `videos`, which maps a sequence's name to an array with a row for each box:
frame (from 1), id, left, top, width, height, score, class (an index into `names`).
"""

import json
from xml.sax.saxutils import escape, quoteattr

import numpy as np

FRAME, ID, LEFT, TOP, WIDTH, HEIGHT, SCORE, CLASS = range(8)
SIZE = (1920, 1080)


def write_cvat_xml(path, videos, names, size=SIZE, length=None):
    """CVAT for video: the export of a task or, with several videos, of a project. Numbers keep all their digits."""
    lengths = [_length(rows, length) for rows in videos.values()]
    labels = "".join(f"<label><name>{escape(name)}</name></label>" for name in names)
    tasks = [
        f"<task><id>{number}</id><name>{escape(name)}</name><size>{count}</size><start_frame>0</start_frame>"
        f"<stop_frame>{count - 1}</stop_frame><frame_filter></frame_filter><labels>{labels}</labels>"
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size></task>"
        for number, (name, count) in enumerate(zip(videos, lengths, strict=True))
    ]
    meta = tasks[0] if len(tasks) == 1 else f"<project><tasks>{''.join(tasks)}</tasks></project>"
    with _create(path) as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n')
        file.write(f"<annotations>\n  <version>1.1</version>\n  <meta>{meta}</meta>\n")
        track_id = 0
        for number, rows in enumerate(videos.values()):
            offset = sum(lengths[:number])  # a project's tasks are laid end to end
            for track in _tracks(rows):
                label = quoteattr(names[int(track[0][CLASS])])
                file.write(f'  <track id="{track_id}" label={label} task_id="{number}">\n')
                for row, continues in _with_continuation(track):
                    frame = int(row[FRAME]) - 1 + offset
                    file.write(_cvat_box(row, frame, outside=0, keyframe=int(row is track[0])))
                    if not continues and row[FRAME] < lengths[number]:
                        file.write(_cvat_box(row, frame + 1, outside=1, keyframe=1))
                file.write("  </track>\n")
                track_id += 1
        file.write("</annotations>\n")
    return path


def write_label_studio(path, videos, names, size=SIZE, length=None, rate=30, kind="annotations"):
    """Label Studio's export, which lacks the image size. `kind` is "annotations", "predictions" or "minimal"."""
    tasks = []
    for number, (name, rows) in enumerate(videos.items(), start=1):
        count = _length(rows, length)
        values = [
            {
                "framesCount": count,
                "duration": count / rate,
                "labels": [names[int(track[0][CLASS])]],
                "sequence": [
                    _keyframe(row, enabled, size, rate, has_score=kind == "predictions")
                    for row, enabled in _with_continuation(track)
                ],
            }
            for track in _tracks(rows)
        ]
        url = f"/data/upload/1/0a1b2c3d-{name}.mp4"
        if kind == "minimal":
            tasks.append({"video": url, "id": number, "box": values, "annotator": 1, "annotation_id": number})
        else:
            regions = [{"type": "videorectangle", "from_name": "box", "value": value} for value in values]
            tasks.append({"id": number, "data": {"video": url}, kind: [{"result": regions}]})
    return write_json(path, tasks)


def write_coco_video(path, videos, names, size=SIZE, length=None, dialect="cocovid"):
    """COCO video JSON in the dialect "cocovid" or "bytetrack"."""
    is_cocovid = dialect == "cocovid"
    content = {
        "categories": [{"id": number, "name": name} for number, name in enumerate(names, start=1)],
        "videos": [],
        "images": [],
        "annotations": [],
    }
    track_ids = {}
    for video_id, (name, rows) in enumerate(videos.items(), start=1):
        content["videos"].append({"id": video_id, "name" if is_cocovid else "file_name": name})
        content["images"] += [
            {
                "id": image_id(video_id, frame),
                "video_id": video_id,
                "frame_id": frame - 1 if is_cocovid else frame,
                "file_name": f"{name}/img1/{frame:06d}.jpg",
                "width": size[0],
                "height": size[1],
            }
            for frame in range(1, _length(rows, length) + 1)
        ]
        for row in np.asarray(rows).tolist():
            track = track_ids.setdefault((name, row[ID]), len(track_ids))
            keys = {"instance_id": track, "ignore": False} if is_cocovid else {"track_id": track + 1, "conf": 1.0}
            annotation_id = len(content["annotations"]) + 1
            content["annotations"].append({"id": annotation_id, **_coco_box(video_id, row), "iscrowd": 0, **keys})
    return write_json(path, content)


def write_coco_results(path, videos, with_ids=False):
    """COCO results for the images that `write_coco_video` gives the same videos, in the same order."""
    results = [
        _coco_box(video_id, row) | {"score": row[SCORE]} | ({"track_id": int(row[ID])} if with_ids else {})
        for video_id, rows in enumerate(videos.values(), start=1)
        for row in np.asarray(rows).tolist()
    ]
    return write_json(path, results)


def write_json(path, content):
    with _create(path) as file:
        file.write(json.dumps(content))
    return path


def image_id(video_id, frame):
    """Unlike any frame number, so that a reader cannot get by without the truth's images."""
    return video_id * 10_000_000 + frame


def _create(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8")


def _length(rows, length):
    return length or int(np.asarray(rows)[:, FRAME].max(initial=1))


def _tracks(rows):
    """The rows of each track as lists, by frame."""
    rows = np.asarray(rows)
    rows = rows[np.lexsort((rows[:, FRAME], rows[:, ID]))]
    return (track.tolist() for track in np.split(rows, np.flatnonzero(np.diff(rows[:, ID])) + 1) if len(track))


def _with_continuation(track):
    """Each row, and whether the track has a box on the next frame."""
    frames = {row[FRAME] for row in track}
    return [(row, row[FRAME] + 1 in frames) for row in track]


def _cvat_box(row, frame, outside, keyframe):
    return (
        f'    <box frame="{frame}" keyframe="{keyframe}" outside="{outside}" occluded="0" xtl="{row[LEFT]}" '
        f'ytl="{row[TOP]}" xbr="{row[LEFT] + row[WIDTH]}" ybr="{row[TOP] + row[HEIGHT]}" z_order="0">\n    </box>\n'
    )


def _keyframe(row, enabled, size, rate, has_score):
    keyframe = {
        "frame": int(row[FRAME]),
        "enabled": enabled,
        "x": 100 * row[LEFT] / size[0],
        "y": 100 * row[TOP] / size[1],
        "width": 100 * row[WIDTH] / size[0],
        "height": 100 * row[HEIGHT] / size[1],
        "rotation": 0,
        "time": row[FRAME] / rate,
    }
    return keyframe | {"score": row[SCORE]} if has_score else keyframe


def _coco_box(video_id, row):
    return {
        "image_id": image_id(video_id, int(row[FRAME])),
        "category_id": int(row[CLASS]) + 1,
        "bbox": row[LEFT:SCORE],
    }
