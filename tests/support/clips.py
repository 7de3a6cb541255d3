"""A short clip of a person and a car, in the files that users bring."""

import json
from pathlib import Path

from tests.support.scenes import write_rows

SIZE = (640, 480)
FRAMES = (1, 2, 3)
LEFT = {"person": 100, "car": 300, "dog": 500}
LINKER = {"tracker": "iou", "params": {"t_min": 1, "sigma_h": 0.0}}


def boxes(classes):
    """The frame, id, box and class of each row. `classes` gives each object's class as the file has it."""
    for frame in FRAMES:
        for name, category in classes.items():
            yield frame, LEFT[name] // 100, (LEFT[name] + 2 * frame, 100, 40, 80), category


def write_text(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def write_truth(path, labels=(), **classes):
    if labels:
        write_text(Path(path).with_name("labels.txt"), "\n".join(labels))
    rows = [(frame, identity, *box, 1, category, 1) for frame, identity, box, category in boxes(classes)]
    return write_rows(Path(path), rows)


def write_output(path, **classes):
    """MOT's text, which serves as results and as detections."""
    rows = [(frame, identity, *box, 0.9, category) for frame, identity, box, category in boxes(classes)]
    return write_rows(Path(path), rows)


def write_named(path, first_frame=1, **classes):
    """As supervision writes it. Each class is a number and a name."""
    lines = ["x_min,y_min,x_max,y_max,class_id,confidence,tracker_id,class_name,frame"]
    for frame, identity, (left, top, width, height), (number, name) in boxes(classes):
        corners = f"{left},{top},{left + width},{top + height}"
        lines.append(f"{corners},{number},0.9,{identity},{name},{frame - 1 + first_frame}")
    return write_text(path, "\n".join(lines))


def write_yolo(pattern, **classes):
    """`pattern` has {} for the frame."""
    lines = {frame: [] for frame in FRAMES}
    for frame, identity, (left, top, width, height), category in boxes(classes):
        fractions = ((left + width / 2) / SIZE[0], (top + height / 2) / SIZE[1], width / SIZE[0], height / SIZE[1])
        lines[frame].append(" ".join(map(str, (category, *fractions, 0.9, identity))))
    for frame in FRAMES:
        write_text(pattern.format(frame), "\n".join(lines[frame]))


def write_cvat(path, *names):
    labels = "".join(f"<label><name>{name}</name></label>" for name in names)
    size = f"<original_size><width>{SIZE[0]}</width><height>{SIZE[1]}</height></original_size>"
    task = f"<size>3</size><start_frame>0</start_frame><stop_frame>2</stop_frame><labels>{labels}</labels>{size}"
    tracks = ""
    for number, name in enumerate(names):
        tracks += f'<track id="{number}" label="{name}">'
        for frame, _, (left, top, width, height), _ in boxes({name: name}):
            corners = f'xtl="{left}" ytl="{top}" xbr="{left + width}" ybr="{top + height}"'
            tracks += f'<box frame="{frame - 1}" keyframe="1" outside="0" occluded="0" {corners}/>'
        tracks += "</track>"
    return write_text(
        path, f"<annotations><version>1.1</version><meta><task>{task}</task></meta>{tracks}</annotations>"
    )


def write_coco(truth_path, results_path, videos, result_classes):
    """CocoVID truth of a person (1) and a car (2) in each video, and COCO results for it."""
    categories = [{"id": 1, "name": "person"}, {"id": 2, "name": "car"}]
    truth = {"videos": [], "images": [], "annotations": [], "categories": categories}
    results = []
    for video, name in enumerate(videos, start=1):
        truth["videos"].append({"id": video, "name": name})
        for frame in FRAMES:
            image = {"id": 10 * video + frame, "video_id": video, "frame_id": frame - 1}
            truth["images"].append({**image, "file_name": f"{name}/{frame}.jpg", "width": SIZE[0], "height": SIZE[1]})
        for frame, identity, box, category in boxes({"person": 1, "car": 2}):
            row = {"image_id": 10 * video + frame, "bbox": box}
            track = {"id": len(results), "instance_id": 10 * video + identity}
            truth["annotations"].append({**row, **track, "category_id": category})
            results.append({**row, "category_id": result_classes[category - 1], "score": 0.9})
    write_text(truth_path, json.dumps(truth))
    write_text(results_path, json.dumps(results))
