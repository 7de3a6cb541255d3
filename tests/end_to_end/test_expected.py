"""Real data: the official evaluators' metrics, and the ready specs."""

import json

import pytest
import yaml

import tracktune
from tests.conftest import DATA
from tests.support import official, scenes
from tests.support.checks import assert_same_figures, figures_of, table_rows
from tests.support.needs import require
from tests.support.scenes import REPOSITORY
from tracktune import Data
from tracktune.spec.entries import check_entries
from tracktune.spec.schema import load_spec

EXPECTED_FILES = ("expected.json", "expected-online.json")
"""Beside the data. The second has what the real Ultralytics' trackers score."""
COUNTS = ("FP", "FN", "IDSW", "Frag", "MT", "ML")


def expected_cases():
    """Cases that follow pixels are slow. Without a file, one case remains to say that it is missing."""
    for file in EXPECTED_FILES:
        if not (DATA and DATA.with_name(file).is_file()):
            yield pytest.param(file, None, id=f"missing-{file}")
            continue
        for name, case in json.loads(DATA.with_name(file).read_text()).items():
            config = case.get("config", {})
            is_slow = config.get("tracker") == "viou" or config.get("params", {}).get("gmc_method") == "sparseOptFlow"
            yield pytest.param(file, case, id=name, marks=pytest.mark.slow if is_slow else ())


def eval_options(case, real_data):
    if "results" in case:
        words = [real_data / case["results"]]
    else:
        words = ["--config", scenes.write_yaml("config.yaml", case["config"])]
    for key in ("format", "detector"):
        if key in case:
            words += [f"--{key}", case[key]]
    for sequence in case.get("sequences", ()):
        words += ["--sequence", sequence]
    for category in case.get("classes", ()):
        words += ["--class", category]
    return words


@pytest.mark.parametrize(("file", "case"), list(expected_cases()))
def test_official_metrics(file, case, real_data, cli):
    require(case, f"{file} beside the benchmarks' data")
    metrics = cli("eval", real_data / case["data"], *eval_options(case, real_data), "--json").json["metrics"]
    for metric, value in case["metrics"].items():
        tolerance = case["tolerance"]["count" if metric.removeprefix("PR-") in COUNTS else "percent"]
        assert metrics[metric] == pytest.approx(value, abs=tolerance), metric


@pytest.mark.slow
def test_mot17_from_search_to_trackeval(real_data, cli):
    data = real_data / "mot17/train"
    result = tracktune.run_search(REPOSITORY / "search/mot17.yaml", path=data, workers=0)
    best = {winner.detector: winner for winner in result.best}
    assert result.points == 30_000
    for detector, authors in {"DPM": 30.28, "FRCNN": 49.74, "SDP": 62.73}.items():
        assert best[detector].value >= authors
    for row in table_rows(result)[1234::9871]:
        params = {name: row[name] for name in ("sigma_l", "sigma_h", "sigma_iou", "t_min")}
        scored = tracktune.evaluate(
            Data(data, detectors=(row["detector"],)), config={"tracker": "iou", "params": params}
        )
        assert_same_figures(scored.metrics, figures_of(row))
    assert "agrees" in cli("export", "mot17", "--detector", "DPM", "-o", "best.yaml").out
    cli("track", "best.yaml", data, "--detector", "DPM", "-o", "results")
    assert_same_figures(best["DPM"].metrics, official.score_boxes(data, "results", list(best["DPM"].sequences)))


@pytest.mark.slow
def test_table_1(real_data, cli):
    words = ("search", REPOSITORY / "search/table1.yaml", "--data", real_data / "detrac", "--workers", 0, "--json")
    summary = cli(*words, "--skip-missing").json
    best = {winner["detector"]: winner for winner in summary["best"]}
    assert set(best) == {"R-CNN", "DPM"}
    assert summary["skipped"] == ["frames for V-IOU"]
    (authors,) = best["R-CNN"]["references"]
    assert best["R-CNN"]["value"] >= authors["value"] == pytest.approx(29.28, abs=0.005)
    assert "on all 60 train sequences" in cli("report", "table1").out


def test_table_3(real_data, cli, refused):
    words = ("search", REPOSITORY / "search/table3.yaml", "--data", real_data / "kitti-as-visdrone")
    assert "uav0000268_05773_v" in refused(*words)
    rows = [line.split()[:4] for line in cli(*words, "--skip-missing", "--workers", 0).out.splitlines()]
    assert ["IOU", "default", "overall", "winner"] in rows
    assert ["IOU", "default", "average", "winner"] in rows


@pytest.mark.parametrize("name", ["mot17", "table1", "table3"])
def test_a_ready_grid_contains_its_published_settings(name):
    path = REPOSITORY / f"search/{name}.yaml"
    for entry in check_entries(load_spec(path), path):
        ranges = entry.space.resolve([]).ranges
        assert entry.references
        for reference in entry.references:
            assert all(getattr(reference.params, key) in values for key, values in ranges.items())


@pytest.mark.slow
def test_tpm_beats_the_linking_of_its_masks(real_data):
    """The winner of search/mots20.yaml, whose whole grid the benchmarks run."""
    data = Data(real_data / "mots20/train", frames=real_data / "mot17/train/MOT17-05-FRCNN/img1")
    tracktune.track(yaml.safe_load((REPOSITORY / "trackers/mots20-tpm-searched.yaml").read_text()), data, "results")
    theirs = official.score_masks(data.path, "results", ["MOTS20-05"])
    assert_same_figures(tracktune.evaluate(data, "results").metrics, theirs)
    assert theirs["sMOTSA"] >= 52.3
    assert theirs["IDF1"] >= 72
    assert theirs["IDSW"] <= 58


@pytest.mark.slow
def test_tpm_gains_from_a_reid_network_at_its_defaults(real_data):
    data = Data(real_data / "mots20/train", frames=real_data / "mot17/train/MOT17-05-FRCNN/img1")
    all_masks = {"th_l": None, "th_h": None, "th_init": None, "th_tracklet": 0, "t_min": 5}
    network = {"embedder": str(real_data / "reid/osnet_x0_25_msmt17.onnx")}
    metrics = tracktune.evaluate(data, config={"tracker": "tpm", "params": all_masks | network}).metrics
    assert metrics["IDF1"] >= 75
    assert metrics["sMOTSA"] >= 52.3


@pytest.mark.slow
def test_a_tpm_config_of_version_0_1_scores_what_it_scored(real_data):
    """An export has every parameter. Those that are left out here have kept their defaults."""
    data = Data(real_data / "mots20/train", frames=real_data / "mot17/train/MOT17-05-FRCNN/img1")
    params = {"th_l": 0, "th_h": 0, "th_init": 0, "th_tracklet": 0, "lambda_s": 0.25, "th_link": 0.6, "t_min": 5}
    params |= {"centring": 0.5, "end_frames": 3}
    metrics = tracktune.evaluate(data, config={"tracker": "tpm", "params": params}).metrics
    assert [metrics[name] for name in ("sMOTSA", "IDF1", "IDSW")] == pytest.approx([52.94, 70.96, 31], abs=0.005)
