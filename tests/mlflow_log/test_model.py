"""What a registered model knows of the video, and what its caller can tell it."""

from pathlib import Path

import pandas as pd
import pytest

import tracktune
from tests.support import scenes
from tracktune import InputError
from tracktune.datasets.dataset import Dataset

COLUMNS = ["frame", "id", "left", "top", "width", "height", "score"]


def registered(data, space, tracker, **keys):
    """The loaded model, and its config."""
    import mlflow.pyfunc

    tracktune.run_search(scenes.write_spec(data, space, tracker, **keys), workers=0)
    exported = tracktune.export("test", "best.yaml", register="best")
    (folder,) = Path("tracktune-store").glob("artifacts/*/artifacts/models/*")
    return mlflow.pyfunc.load_model(str(folder)), exported.winner.config


def detections_of(path):
    return pd.DataFrame(scenes.read_rows(path)[:, : len(COLUMNS)], columns=COLUMNS)


def tracked(config, detections, **footage):
    return pd.DataFrame(tracktune.track_detections(config, detections, **footage))


def test_the_model_has_the_searchs_size_and_takes_another_and_second_detections(streets):
    model, config = registered(streets, {"gmc_method": ["none"]}, "ultralytics-tracktrack")
    detections = detections_of(streets / "street0/det/det.txt")
    tracks = model.predict(detections)
    assert tracks.equals(tracked(config, detections, size=(320, 200)))
    assert not tracks.equals(tracked(config, detections))
    assert model.predict(detections, params={"size": [200, 100]}).equals(tracked(config, detections, size=(200, 100)))

    kept = detections.iloc[::2]
    both = pd.concat([kept.assign(is_second=False), detections.assign(is_second=True)])
    assert model.predict(both).equals(tracked(config, kept, size=(320, 200), second_detections=detections))
    assert not model.predict(both).equals(model.predict(kept))


def test_the_model_has_the_searchs_rate_and_takes_another():
    scenes.write_streets("data", count=1)
    info = Path("data/street0/seqinfo.ini")
    info.write_text(info.read_text().replace("frameRate=25", "frameRate=1"))
    model, config = registered("data", {"minimum_consecutive_frames": [1]}, "sort")
    detections = detections_of("data/street0/det/det.txt")
    tracks = model.predict(detections)
    assert tracks.equals(tracked(config, detections, rate=1))
    assert model.predict(detections, params={"rate": 30}).equals(tracked(config, detections))
    assert not tracks.equals(tracked(config, detections))


def test_the_model_keeps_online(streets):
    model, config = registered(streets, {"t_min": [3]}, "iou", online=True)
    detections = detections_of(streets / "street0/det/det.txt")
    tracks = model.predict(detections)
    assert tracks.equals(tracked(config, detections))
    assert len(tracks) < len(tracked(config | {"online": False}, detections))


@pytest.mark.slow
def test_a_model_that_reads_pixels_must_be_given_the_frames(filmed):
    detections_file = sorted(filmed.rglob("det/*/street-1.txt"))[0]
    dataset = {"path": str(filmed), "detectors": [detections_file.parent.name]}
    model, config = registered(filmed, {"track_buffer": [5]}, "ultralytics-botsort", dataset=dataset)
    detections = detections_of(detections_file)
    with pytest.raises(InputError, match="frames"):
        model.predict(detections)
    frames = Dataset(filmed).sources[0].frames.path
    tracks = model.predict(detections, params={"frames": str(frames)})
    assert len(tracks)
    assert tracks.equals(tracked(config, detections, frames=frames))
    (requirements,) = Path("tracktune-store").glob("artifacts/*/artifacts/models/*/requirements.txt")
    assert "opencv-contrib-python-headless==" in requirements.read_text()
