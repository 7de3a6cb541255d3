"""`reid train`, briefly, and real models from Hugging Face."""

import re
import sys

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.processes import PROGRAM, Started
from tracktune import InputError
from tracktune.trackers.tpm.embedding import open_embedder


@pytest.fixture(scope="module")
def with_torch(torch_folder):
    return {"PYTHONPATH": str(torch_folder)}


@pytest.mark.parametrize("options", [(), ("--network", "paper")], ids=["small", "paper"])
def test_training_learns_and_the_tracker_runs_the_model(with_torch, filmed, options):
    """Both networks start from timm's weights on Hugging Face."""
    brief = ("--epochs", 4, "--height", 64, "--crops", 8, "--batch", 16)
    words = ("reid", "train", filmed, "-o", "model.onnx", *brief, *options)
    with Started(PROGRAM, *words, variables=with_torch) as training:
        output = training.finish()
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)\.", output)]
    assert losses[-1] < losses[0]
    assert re.search(r"held out of training \(\d+ queries\): rank-1 [\d.]+, mAP [\d.]+", output)
    assert re.search(r"The histogram has rank-1 [\d.]+, mAP [\d.]+", output)
    assert open_embedder("model.onnx")(np.zeros((40, 20, 3), np.uint8), None).shape == (1024,)
    space = {"embedder": "model.onnx", "th_match": [0.2, 0.35, 0.5], "th_link": [0.3, 0.45, 0.6]}
    spec = scenes.write_spec(filmed, space, "tpm", objectives=["IDF1"])
    assert tracktune.run_search(spec, detectors=("blinking",), workers=0).best[0].value > 50


def test_the_pretrained_network_beats_the_histogram_on_real_people(with_torch, real_data):
    video = real_data / "mot17/train/MOT17-05-FRCNN"
    words = ("reid", "train", video, "-o", "model.onnx", "--epochs", 2, "--crops", 12)
    with Started(PROGRAM, *words, variables=with_torch) as training:
        network, histogram = re.findall(r"rank-1 ([\d.]+),", training.finish())
    assert float(network) > float(histogram)


def test_weights_of_the_other_network_are_refused(with_torch, filmed):
    words = ("reid", "train", filmed, "-o", "model.onnx", "--weights", "timm/resnet18.a1_in1k")
    with Started(PROGRAM, *words, variables=with_torch) as training:
        assert "`--network small` takes a ResNet-18's" in training.finish(status=2)


def test_an_onnx_model_is_fetched_from_hugging_face_and_checked():
    """This one is found in the second place to look, and takes text."""
    with pytest.raises(InputError, match=r"onnx/model\.onnx: not an ONNX model that turns one image into features"):
        open_embedder("Xenova/all-MiniLM-L6-v2")


@pytest.mark.parametrize(
    "model",
    [
        "network.ReidNetwork(5, {})",
        "small.SmallNetwork([cv2.resize(crop, (64, 128))], network.load_weights(recipes.SMALL.weights), random)",
    ],
    ids=["paper", "small"],
)
def test_the_exported_network_gives_what_pytorch_gives(with_torch, model):
    program = f"""
import cv2, numpy as np, torch
from pathlib import Path
from tracktune.tools.reid import network, recipes, small, training
from tracktune.trackers.tpm.embedding import PADDING_BGR, network_input
random = np.random.default_rng(0)
crop = random.integers(0, 255, (90, 40, 3), np.uint8)
crop[:, :10] = PADDING_BGR
model = {model}.eval()
training.export(model, (128, 64), Path("model.onnx"))
np.savez("torch.npz", crop=crop, feature=model(torch.from_numpy(network_input(crop, (128, 64))[None]))[0].detach())
"""
    with Started(sys.executable, "-c", program, variables=with_torch) as exporting:
        exporting.finish()
    saved = np.load("torch.npz")
    np.testing.assert_allclose(open_embedder("model.onnx")(saved["crop"], None), saved["feature"], atol=1e-3)
