"""Writes boxes as the tables, YOLO labels and zips that users bring.

Rows are (n, 8): frame from 1, id, left, top, width, height, score, and class from 0. Each writer returns its path.
"""

import csv
import json
import zipfile
from collections import defaultdict
from pathlib import Path

CLASS_NAMES = ("person", "traffic light", "vélo, électrique")
SIZE = (1920, 1080)


def _made(path):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _typed(rows):
    for frame, identity, left, top, width, height, score, category in rows.tolist():
        yield int(frame), int(identity), left, top, width, height, score, int(category)


def _mot_text(rows, first_class=0):
    return "".join(f"{','.join(map(str, row))},{category + first_class},1.0\n" for *row, category in _typed(rows))


def write_zip(path, files):
    """`files` has the text of each member, by its name."""
    with zipfile.ZipFile(_made(path), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return Path(path)


def write_folder(path, files):
    """`files` has the text of each file, by its path in the folder."""
    for name, text in files.items():
        _made(Path(path, name)).write_text(text, encoding="utf-8", newline="")
    return Path(path)


def write_mot(path, rows):
    _made(path).write_text(_mot_text(rows))
    return Path(path)


def write_spreadsheet(path, rows):
    """As Excel saves MOT text in Germany, under a title."""
    text = "Kamera 2;;;;\n" + _mot_text(rows).replace(",", ";").replace(".", ",")
    _made(path).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return Path(path)


def write_cvat_mot(path, rows):
    text = _mot_text(rows, first_class=1).replace("\n", "\r\n")
    return write_zip(path, {"gt/gt.txt": text, "gt/labels.txt": "\n".join(CLASS_NAMES)})


def _supervision_records(rows):
    return [
        {
            "x_min": left,
            "y_min": top,
            "x_max": left + width,
            "y_max": top + height,
            "class_id": category,
            "confidence": score,
            "tracker_id": identity,
            "class_name": CLASS_NAMES[category],
            "frame": frame,
        }
        for frame, identity, left, top, width, height, score, category in _typed(rows)
    ]


def write_supervision_csv(path, rows):
    records = _supervision_records(rows)
    with _made(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)
    return Path(path)


def write_supervision_json(path, rows):
    _made(path).write_text(json.dumps(_supervision_records(rows)))
    return Path(path)


def yolo_files(rows, name="a", size=SIZE):
    """The text of each label file, as Ultralytics writes it in track mode with `save_conf`."""
    image_width, image_height = size
    lines = defaultdict(list)
    for frame, identity, left, top, width, height, score, category in _typed(rows):
        centre = ((left + width / 2) / image_width, (top + height / 2) / image_height)
        numbers = (category, *centre, width / image_width, height / image_height, score, identity)
        lines[f"labels/{name}_{frame}.txt"].append(" ".join(f"{number:g}" for number in numbers) + "\n")
    return {file: "".join(of_file) for file, of_file in lines.items()}


def write_yolo(path, rows):
    return write_folder(path, yolo_files(rows))


def write_yolo_zip(path, rows):
    return write_zip(path, yolo_files(rows))


WRITERS = {
    "MOT text": write_mot,
    "MOT text from a spreadsheet": write_spreadsheet,
    "CVAT MOT 1.1 zip": write_cvat_mot,
    "supervision CSV": write_supervision_csv,
    "supervision JSON": write_supervision_json,
    "YOLO folder": write_yolo,
    "YOLO zip": write_yolo_zip,
}
