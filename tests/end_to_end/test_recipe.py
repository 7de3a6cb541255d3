"""The manual's recipe, followed on generated exports of CVAT and labels of a YOLO model."""

from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.test_docs import commands
from tests.support import document_files, scenes, table_files
from tests.support.scenes import CLASS, FRAME

LABELS = ("person", "vehicle")
PERSON = 0
CAR = 2
TRUCK = 7
CHAIR = 56
LENGTH = 20


def write_labels(folder, name, scene):
    """The model takes vehicles for trucks in every third frame, and sees a chair wherever a person is."""
    rows = scene.detections.copy()
    rows[:, CLASS] = np.where(rows[:, CLASS] == 0, PERSON, np.where(rows[:, FRAME] % 3, CAR, TRUCK))
    chairs = rows[rows[:, CLASS] == PERSON]
    chairs[:, CLASS] = CHAIR
    files = table_files.yolo_files(np.concatenate([rows, chairs]), name)
    table_files.write_folder(folder, {file: text.replace(" -1\n", "\n") for file, text in files.items()})


def test_the_recipe_leads_to_tracks_of_new_footage(cli, unlogged):
    for seed, name in enumerate(("gate", "yard")):
        scene = scenes.crowd(seed, length=LENGTH, size=table_files.SIZE, classes=(0, 1))
        xml = document_files.write_cvat_xml(Path("export.xml"), {name: scene.truth}, LABELS, length=LENGTH)
        table_files.write_zip(f"clips/gt/{name}.zip", {"annotations.xml": xml.read_text()})
        write_labels("clips/det", name, scene)
    write_labels("new/det", "road", scene)  # the same as the yard, so that its truth can score the tracks

    init, search, export, evaluate, track = commands((scenes.REPOSITORY / "docs/recipe.md").read_text())
    cli(*init)
    (winner,) = cli(*search, "--workers", 0, "--json").json["best"]
    cli(*export)
    scored = cli(*evaluate, "--json").json
    cli(*track)

    assert tuple(scored["classes"]) == LABELS
    for name in LABELS:
        assert scored["classes"][name]["MOTA"] == pytest.approx(winner["classes"][name]["MOTA"])
        assert scored["classes"][name]["MOTA"] > 40
    tracks = scenes.read_rows("tracks/road.txt")
    assert len(set(tracks[:, CLASS])) == len(LABELS)
    assert set(tracks[:, CLASS]) <= {PERSON, CAR, TRUCK}
    Path("tracks/road.txt").rename("yard.txt")
    class_options = init[2:-2]
    of_tracks = cli("eval", "clips", "yard.txt", "--sequence", "yard", *class_options, "--json").json
    assert of_tracks["metrics"] == pytest.approx(scored["sequences"]["yard"])
