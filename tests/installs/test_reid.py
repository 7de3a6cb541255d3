"""`reid train`, briefly."""

import re
import sys

import numpy as np
import pytest

import tracktune
from tests.support import scenes
from tests.support.processes import PROGRAM, Started
from tracktune.trackers.tpm.embedding import open_embedder


@pytest.fixture(scope="module")
def with_torch(torch_folder):
    return {"PYTHONPATH": str(torch_folder)}


def test_training_learns_and_the_tracker_runs_the_model(with_torch, filmed):
    words = ("reid", "train", filmed, "-o", "model.onnx", "--epochs", 4, "--height", 64, "--crops", 8, "--batch", 16)
    with Started(PROGRAM, *words, variables=with_torch) as training:
        output = training.finish()
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+)\.", output)]
    assert losses[-1] < losses[0]
    assert re.search(r"held out of training \(\d+ queries\): rank-1 [\d.]+, mAP [\d.]+", output)
    assert open_embedder("model.onnx")(np.zeros((40, 20, 3), np.uint8), None).shape == (1024,)
    space = {"embedder": "model.onnx", "th_match": [0.2, 0.35, 0.5], "th_link": [0.3, 0.45, 0.6]}
    spec = scenes.write_spec(filmed, space, "tpm", objectives=["IDF1"])
    assert tracktune.run_search(spec, detectors=("blinking",), workers=0).best[0].value > 50


def test_the_exported_network_gives_what_pytorch_gives(with_torch):
    program = """
import numpy as np, torch
from pathlib import Path
from tracktune.tools.reid import network, training
from tracktune.trackers.tpm.embedding import network_input
model = network.ReidNetwork(5, {}).eval()
crop = np.random.default_rng(0).integers(0, 255, (90, 40, 3), np.uint8)
training.export(model, (128, 64), Path("model.onnx"))
np.savez("torch.npz", crop=crop, feature=model(torch.from_numpy(network_input(crop, (128, 64))[None]))[0].detach())
"""
    with Started(sys.executable, "-c", program, variables=with_torch) as exporting:
        exporting.finish()
    saved = np.load("torch.npz")
    np.testing.assert_allclose(open_embedder("model.onnx")(saved["crop"], None), saved["feature"], atol=1e-3)
