"""Files as people bring them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import tracktune
from tests.support import naive, scenes
from tests.support.checks import assert_same_figures
from tests.support.scenes import CLASS, FRAME, ID, SCORE

TRUTH, DETECTIONS = Path("data/gt/a.txt"), Path("data/det/a.txt")
CONFIG = {"tracker": "iou", "params": {"sigma_iou": 0.3}}
EVAL = ("eval", "data", "--config", "config.yaml")


@pytest.fixture
def scene():
    """Written as flat folders, with rows on the first and the last frame."""
    scene = scenes.crowd(7, classes=(1,), ignore=0)
    scenes.write_rows(TRUTH, scene.truth)
    scenes.write_rows(DETECTIONS, scene.detections[:, :CLASS])
    scenes.write_yaml("config.yaml", CONFIG)
    return scene


def metrics(data="data", **options):
    return tracktune.evaluate(tracktune.Data(data, **options), config=CONFIG).metrics


@pytest.fixture
def clean(scene):
    return metrics()


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


SPELLINGS = {
    "ten columns": each_line(lambda line: ",".join([*line.split(","), "-1", "-1", "-1"][:10])),
    "seven columns": each_line(lambda line: ",".join(line.split(",")[:7])),
    "frames backwards": lambda text: "\n".join(sorted(text.splitlines(), key=lambda line: -int(line.split(",")[0]))),
    "1.0": each_line(lambda line: line.replace(",", ".0,", 2)),
    "exponents": each_line(lambda line: ",".join(f"{float(cell):.18e}" for cell in line.split(","))),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte order mark": lambda text: f"\ufeff{text}",
    "blank lines": lambda text: f"\n{text}".replace("\n", "\n \n"),
    "header": lambda text: f"frame,id,bb_left,bb_top,bb_width,bb_height,conf\n{text}",
    "title": lambda text: f"Camera 2, day 3,,,,\n,,,,,\n{text}",
    "spaces": lambda text: text.replace(",", "  "),
    "comma and space": lambda text: text.replace(",", ", "),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing commas": each_line(lambda line: f"{line},"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_gives_the_clean_metrics(scene, clean, spelling):
    results = scenes.write_rows(Path("results/a.txt"), naive.track_iou(scene.detections, sigma_iou=0.3)[:, :CLASS])
    for path in (TRUTH, DETECTIONS, results):
        path.write_text(SPELLINGS[spelling](path.read_text()), newline="")
    assert_same_figures(metrics(), clean)
    assert_same_figures(tracktune.evaluate("data", "results").metrics, clean)


@pytest.mark.parametrize("spelling", ["CRLF", "byte order mark", "header", "tabs", "semicolons and decimal commas"])
@pytest.mark.parametrize("write", [scenes.write_visdrone, scenes.write_detrac])
def test_the_other_formats_read_them_too(write, spelling):
    data = write("other", "MVI_1", scenes.crowd(7, classes=(1,)))
    before = metrics(data)
    for path in data.rglob("*.txt"):
        path.write_text(SPELLINGS[spelling](path.read_text()), newline="")
    assert_same_figures(metrics(data), before)


@pytest.mark.parametrize("tail", [(), (1, -1, -1, -1), (1, 4.2, -7.5, 0), (1, 3, 12, 0), (-1, 1, 1), (0.9, 1, 1)])
def test_truth_without_classes_or_with_another_flag_is_scored(scene, clean, tail):
    scenes.write_rows(TRUTH, np.hstack([scene.truth[:, :SCORE], np.tile(tail, (len(scene.truth), 1))]))
    assert_same_figures(metrics(), clean)


def test_truth_of_other_classes(scene, clean, refused, cli):
    scene.truth[:, CLASS] = np.where(scene.truth[:, ID] > 5, 3, 19)
    scenes.write_rows(TRUTH, scene.truth)
    spec = scenes.write_spec("data")
    assert "3, 19. Choose the one that it holds with --class" in refused("search", spec)
    assert "has class 3 (car), 19. Choose with --class" in refused("search", spec, "--format", "mot17")
    assert_same_figures(metrics(classes=(3, 19)), clean)
    assert_same_figures(
        cli(*EVAL, "--format", "mot17", "--class", "car", "--class", 19, "--json").json["metrics"], clean
    )


def test_detections_of_several_classes(scene, clean, refused, cli):
    cars = scene.detections + np.array([0, 0, 500, 0, 0, 0, 0, 2])
    scenes.write_rows(DETECTIONS, np.vstack([scene.detections, cars]))
    assert_same_figures(metrics(), clean)
    scenes.write_rows(DETECTIONS, np.vstack([scene.detections, cars]) - np.eye(8)[CLASS])
    assert "has classes 0, 2, and the truth has 1" in refused(*EVAL)
    assert_same_figures(metrics(class_map=("0=1",)), clean)
    assert_same_figures(metrics(format="mot17", classes=(0, 1), merge_classes=True), clean)
    cli("search", scenes.write_spec("data"), "--format", "mot17", "--class", 0, "--class", 1, "--merge-classes")
    cli("export", "test", "-o", "best.yaml")
    assert "Using --class 0 --class 1" in cli("track", "best.yaml", "data", "--format", "mot15", "-o", "results").err


def test_result_files_are_not_put_down_to_another_detector_or_sequence(scene, refused):
    for name in ("a-DPM", "a-SDP", "b-DPM", "b-SDP"):
        scenes.write_mot("mot", name, scene)
        scenes.write_rows(Path(f"results/{name[0]}.txt"), scene.truth)
    assert list(tracktune.evaluate("mot", "results").sequences) == ["a", "b"]
    assert "named for another sequence" in refused("eval", "mot", "results/a.txt", "--sequence", "b")


def test_frames_of_another_size_are_refused(scene, filmed, refused):
    words = ("eval", scenes.write_mot("mot", "a", scene), "--config", scenes.write_config("viou"))
    assert "frames of 400x224, but its sequence is 160x120" in refused(*words, "--frames", filmed / "frames/street-1")


def test_a_config_that_keeps_nothing_is_reported(scene, cli):
    assert "keeps no track" in cli("track", scenes.write_config(sigma_l=5), "data", "-o", "results").err


def test_frames_that_count_from_0(scene, clean, refused, cli):
    scenes.write_rows(DETECTIONS, scene.detections - np.eye(8)[FRAME])
    assert "may be one frame apart. If they are, give --frame-offset 1" in refused(*EVAL)
    assert_same_figures(cli(*EVAL, "--frame-offset", 1, "--json").json["metrics"], clean)
    scenes.write_rows(TRUTH, scene.truth - np.eye(9)[FRAME])
    assert_same_figures(metrics(), clean)
    tracktune.track(CONFIG, "data", "results")
    assert_same_figures(tracktune.evaluate("data", "results").metrics, clean)


def test_rows_past_the_stated_length(scene, refused):
    scenes.write_info(scenes.write_mot("mot", "a", scene) / "a", 20, scene.size)
    message = refused("search", scenes.write_spec("mot"))
    assert "frames 1 to 30" in message
    assert "frames 1 to 20" in message


def test_one_sequence_folder_without_seqinfo_and_with_litter(scene, clean, refused):
    scenes.write_mot("mot", "a", scene).joinpath("a/seqinfo.ini").unlink()
    shutil.copytree("mot/a", "mot/__MACOSX")
    for litter in ("mot/.DS_Store", "mot/a/gt/._gt.txt", "data/gt/._a.txt", "data/det/.DS_Store"):
        Path(litter).write_bytes(b"\x00\x05\x16\x07\xff")
    for data in ("mot", "mot/a", "data"):
        assert_same_figures(metrics(data), clean)
    assert "image size is not known" in refused("search", scenes.write_spec("mot", {"th_l": 0.1, "th_h": 0.5}))


@pytest.mark.parametrize(
    ("path", "text", "message"),
    [
        (TRUTH, "1,7,1,1,9,9\n\n1,7,5,5,9,9", "gt/a.txt, line 3: id 7 appears twice in frame 1"),
        (TRUTH, "1,-1,1,1,9,9,0.9\n1,-1,5,5,9,9,0.8", "This looks like detections"),
        (TRUTH, "", "the truth has no rows"),
        (TRUTH, "1,1,1,1,9,9\n1700000000,1,1,1,9,9", "line 2: the frame number is past the limit"),
        (TRUTH, "1,1,1,1,9,9\n2.5,1,1,1,9,9", "line 2: the frame is not a whole number"),
        (DETECTIONS, "1,-1,1,1,9,9,1\n2,-1,nan,1,9,9,1", "det/a.txt, line 2: a number is NaN or infinite"),
        (DETECTIONS, "1,-1,1,1,9,9,inf", "line 1: a number is NaN or infinite"),
        (DETECTIONS, "1,-1,1,1,9,9,1\n2,-1,1,1,9", "line 2: found 5 columns"),
        (DETECTIONS, "1,-1,1,l0,9,9,1", "line 1: column 4 (top) is 'l0', not a number"),
        (DETECTIONS, "1;-1;1.234;1;9;9;0,5", "1.234 is ambiguous"),
        (DETECTIONS, "1,-1,1,1,9,9,1\n" * 10_001, "the limit is 10,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_file_line_and_cause(scene, refused, path, text, message):
    path.write_text(text)
    assert message in refused(*EVAL)


def test_a_file_past_the_limit_is_refused_unread(scene, refused):
    with DETECTIONS.open("wb") as file:
        file.truncate(2**30 + 1)
    assert "the limit is 1,073,741,824" in refused(*EVAL)


def test_unconfirmed_results_and_boxes_without_area_are_left_out_with_a_count(scene, clean, cli):
    extra = [(3, -1, 5, 5, 9, 9, 1, 1), (3, -1, 7, 7, 9, 9, 1, 1), (4, 999, 5, 5, 0, 9, 1, 1)]
    scenes.write_rows(Path("results/a.txt"), np.vstack([naive.track_iou(scene.detections, sigma_iou=0.3), extra]))
    ran = cli("eval", "data", "results", "--json")
    assert_same_figures(ran.json["metrics"], clean)
    assert "left out 2 rows with id -1" in ran.err
    assert "left out 1 row with a box of zero or negative size" in ran.err


@pytest.mark.parametrize("base", [10**12, 2**60, 10**25])
def test_very_large_ids_stay_distinct(scene, clean, base):
    rows = (line.split(",") for line in TRUTH.read_text().splitlines())
    TRUTH.write_text("\n".join(",".join([frame, str(base + int(identity)), *rest]) for frame, identity, *rest in rows))
    assert_same_figures(metrics(), clean)


def test_the_same_box_on_frames_1_and_100_is_two_tracks():
    scenes.write_rows(DETECTIONS, [(frame, -1, 10, 10, 20, 40, 0.9) for frame in (1, 100)])
    tracktune.track({"tracker": "iou", "params": {"t_min": 1}}, "data", "results")
    assert scenes.read_rows("results/a.txt")[:, :2].tolist() == [[1, 1], [100, 2]]


def test_an_empty_file_makes_every_truth_box_a_miss(scene, cli):
    DETECTIONS.write_text("")
    cli("track", "config.yaml", "data", "-o", "results")
    assert metrics()["FN"] == tracktune.evaluate("data", "results").metrics["FN"] == len(scene.truth)
    assert "The ranges keep nothing" in cli("search", scenes.write_spec("data", None)).out


@pytest.mark.parametrize(("scale", "shift"), [(5.3, -0.5), (139, 0), (0, 1)])
def test_default_ranges_come_from_the_scores(scene, scale, shift):
    scene.detections[:, SCORE] = scene.detections[:, SCORE] * scale + shift
    scores = scenes.read_rows(scenes.write_rows(DETECTIONS, scene.detections))[:, SCORE]
    (study,) = tracktune.run_search(scenes.write_spec("data", None)).record.studies
    assert study.space["sigma_l"][0] == scores.min()
    assert set(study.space["sigma_h"]) <= set(scores)
    assert len(study.space["sigma_h"]) == (10 if scale else 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-30], "not valid XML"),
        (lambda text: text.replace(" num=", " number=", 1), "line 5: <frame> has no attribute num"),
        (lambda text: text.replace('width="', 'width="x', 1), "line 6: width of <box>"),
    ],
)
def test_damaged_xml_is_refused_with_its_line(scene, refused, change, message):
    path = scenes.write_detrac("other", "MVI_1", scene) / "annotations/MVI_1.xml"
    path.write_text(change(path.read_text()))
    assert message in refused("eval", "other", "--config", "config.yaml")


@pytest.mark.parametrize("tracker", ["iou", "motion", "tpm"])
def test_flat_folders_go_through_init_search_and_export_unedited(scene, cli, refused, tracker):
    found = cli("init", "data", "--tracker", tracker, "-o", "specs/mine.yaml").out
    assert f"Detector default: {len(scene.detections)} detections" in found
    assert "exists" in refused("init", "data", "-o", "specs/mine.yaml")
    (best,) = cli("search", "specs/mine.yaml", "--json").json["best"]
    cli("export", "mine", "-o", "best.yaml")
    assert cli("eval", "data", "--config", "best.yaml", "--json").json["metrics"] == best["metrics"]
