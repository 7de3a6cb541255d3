"""ONNX models that keep their weights in other files: running, retraining, fetching and bundling them."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub.errors import EntryNotFoundError
from onnx import TensorProto, helper, numpy_helper

import tracktune
from tests.support import scenes
from tests.support.checks import assert_same_table
from tracktune import InputError
from tracktune.exporters.bundle import BUNDLED_CONFIG, write_bundle
from tracktune.pipeline.config import load_config
from tracktune.trackers.model_files import model_files, weight_locations
from tracktune.trackers.tpm import embedding

LAYOUTS = {
    "beside": {"location": "model.onnx.data"},
    "subfolder": {"location": "weights/all.bin"},
    "file for each": {"all_tensors_to_one_file": False},
}
CROP = np.random.default_rng(0).integers(0, 256, (20, 10, 3), np.uint8)


def write_model(path, seed, layout="beside"):
    """A random mix of the colours, with a weight in an initializer and one in an attribute. No layout: in one file."""
    random = np.random.default_rng(seed)
    mix = numpy_helper.from_array(random.normal(size=(4, 3, 1, 1)).astype(np.float32), "mix")
    shift = numpy_helper.from_array(random.normal(size=(1, 4, 1, 1)).astype(np.float32), "shift")
    nodes = [
        helper.make_node("Conv", ["in", "mix"], ["mixed"]),
        helper.make_node("Constant", [], ["shift"], value=shift),
        helper.make_node("Add", ["mixed", "shift"], ["shifted"]),
        helper.make_node("GlobalAveragePool", ["shifted"], ["out"]),
    ]
    image = helper.make_tensor_value_info("in", TensorProto.FLOAT, (1, 3, 8, 4))
    feature = helper.make_tensor_value_info("out", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "mix", [image], [feature], [mix])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    path = Path(path)
    (path.parent / "weights").mkdir(parents=True, exist_ok=True)
    if layout:
        onnx.save(model, path, save_as_external_data=True, size_threshold=0, convert_attribute=True, **LAYOUTS[layout])
    else:
        onnx.save(model, path)
    return path


def retrain(path, seed):
    """Replace the weights, and leave the model's own file untouched."""
    retrained = write_model(f"retrained-{seed}/model.onnx", seed)
    assert retrained.read_bytes() == path.read_bytes()
    shutil.copyfile(f"{retrained}.data", f"{path}.data")


def features(name):
    return embedding.open_embedder(str(name))(CROP, None).tolist()


def one_file_features(seed):
    return features(write_model(f"one-file-{seed}/model.onnx", seed, layout=None))


def stored_at(location):
    tensor = TensorProto(name=location, data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value=location)
    return tensor


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_features_are_those_of_the_model_in_one_file(layout):
    model = write_model("elsewhere/model.onnx", 1, layout)
    assert len(model_files(model)) > 1
    assert features(model) == one_file_features(1)


def test_a_retrained_model_is_loaded_again():
    model = write_model("models/model.onnx", 1)
    assert features(model) == one_file_features(1)
    retrain(model, 2)
    assert features(model) == one_file_features(2) != one_file_features(1)


def test_weights_are_found_in_subgraphs_attributes_and_functions():
    branch = helper.make_graph([], "branch", [], [], [stored_at("in-subgraph")])
    sparse = onnx.SparseTensorProto(values=stored_at("./sparse"))
    node = helper.make_node("If", [], [], then_branch=branch, tensors=[stored_at("in-list"), stored_at("sparse")])
    function = helper.make_function("", "f", [], [], [helper.make_node("Constant", [], [], value=stored_at("f/w"))], [])
    graph = helper.make_graph([node], "graph", [], [], sparse_initializer=[sparse])
    Path("model.onnx").write_bytes(helper.make_model(graph, functions=[function]).SerializeToString())
    assert weight_locations(Path("model.onnx")) == ("f/w", "in-list", "in-subgraph", "sparse")


@pytest.mark.parametrize("location", ["../weights", "inner/../../weights", "{folder}/weights"])
def test_weights_outside_the_folder_are_refused(location, tmp_path):
    (tmp_path / "weights").touch()
    model = tmp_path / "models/model.onnx"
    model.parent.mkdir()
    graph = helper.make_graph([], "graph", [], [], [stored_at(location.format(folder=tmp_path))])
    model.write_bytes(helper.make_model(graph).SerializeToString())
    with pytest.raises(InputError, match="only a path inside its own folder is allowed"):
        features(model)


def test_missing_or_short_weights_are_named():
    model = write_model("models/model.onnx", 1)
    Path("models/model.onnx.data").write_bytes(b"cut")
    with pytest.raises(InputError, match="External data length exceeds"):
        features(model)
    Path("models/model.onnx.data").unlink()
    with pytest.raises(InputError, match=r"keeps its weights in .*model\.onnx\.data, which is missing\. Copy"):
        features(model)


def test_a_link_to_a_model_finds_the_weights_beside_the_model():
    Path("latest.onnx").symlink_to(write_model("run-3/model.onnx", 1))
    assert features("latest.onnx") == one_file_features(1)


@pytest.fixture
def hub(monkeypatch):
    """Serves the folder `hub` into a cache of symbolic links, laid out as Hugging Face's. Gives what was asked for."""
    asked = []

    def download(repository, name, revision):
        asked.append((name, revision))
        if not Path("hub", name).is_file():
            raise EntryNotFoundError(f"no {name}")
        Path("cache/blobs").mkdir(parents=True, exist_ok=True)
        blob = Path(shutil.copy(Path("hub", name), f"cache/blobs/{len(asked)}"))
        link = Path("cache/snapshots/c0ffee", name).absolute()
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(blob.absolute())
        return str(link)

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    return asked


def test_the_weights_are_fetched_from_the_commit_of_the_model(hub):
    write_model("hub/onnx/model.onnx", 1, "subfolder")
    assert features("someone/two-files") == one_file_features(1)
    assert hub == [("model.onnx", None), ("onnx/model.onnx", None), ("onnx/weights/all.bin", "c0ffee")]

    config = load_config(scenes.write_config("tpm", embedder="cache/snapshots/c0ffee/onnx/model.onnx"))
    write_bundle(config, Path("bundle"))
    shutil.rmtree("cache")
    assert features(load_config(Path("bundle", BUNDLED_CONFIG)).params.embedder) == one_file_features(1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_bundle_has_the_weights(layout):
    write_model("models/model.onnx", 1, layout)
    write_bundle(load_config(scenes.write_config("tpm", embedder="models/model.onnx")), Path("bundle"))
    shutil.rmtree("models")
    assert features(load_config(Path("bundle", BUNDLED_CONFIG)).params.embedder) == one_file_features(1)


def search(data, model, store=None):
    spec = scenes.write_spec(data, {"embedder": str(model), "th_match": [0.5, 0.8]}, "tpm")
    return tracktune.run_search(spec, workers=0, store=store, detectors=("jumpy",))


def test_a_search_after_retraining_is_that_of_an_empty_store(filmed):
    model = write_model("models/model.onnx", 1)
    before = search(filmed, model)
    retrain(model, 2)
    after = search(filmed, model)
    assert after.record.id != before.record.id
    assert after.best[0].metrics != before.best[0].metrics
    assert_same_table(after.table, search(filmed, model, store="empty").table)


def test_an_old_search_is_not_mixed_with_a_retrained_model(filmed, cli, refused):
    model = write_model("models/model.onnx", 1)
    search(filmed, model)
    retrain(model, 2)
    assert "model.onnx or its weights have changed since the search" in cli("report", "test", "--objective", "FP").err
    assert "Run the search again" in refused("export", "test", "-o", "best.yaml")
    assert not Path("best.yaml").exists()

    retrain(model, 1)
    assert tracktune.export("test", "best.yaml").motmetrics["status"] == "agrees"


def test_an_old_search_is_not_mixed_with_another_version_of_a_library(filmed, monkeypatch):
    search(filmed, "histogram")
    monkeypatch.setattr("cv2.__version__", "99.0")
    opinion = tracktune.export("test", "best.yaml").motmetrics
    assert opinion == {
        "status": "not run",
        "reason": "a model or a library that tpm uses has changed since the search.",
    }


PLUGIN = """
from pathlib import Path
from tracktune import Params, Plugin

class Weighted(Plugin):
    class Params(Params):
        first: str = ""
        second: str = ""

    def update(self, frame):
        first_id = Path(self.params.first + ".data").read_bytes()[0]
        return range(first_id, first_id + len(frame.boxes))
"""


def test_a_plug_in_is_run_again_after_its_model_is_retrained(filmed):
    Path("weighted.py").write_text(PLUGIN)
    model = write_model("models/model.onnx", 1)
    spec = scenes.write_spec(filmed, {"first": str(model)}, "weighted.py:Weighted")
    before = tracktune.run_search(spec, workers=0)
    retrain(model, 2)
    assert tracktune.run_search(spec, workers=0).record.id != before.record.id


def test_two_models_with_the_same_names_are_bundled_apart():
    Path("weighted.py").write_text(PLUGIN)
    first = write_model("first/model.onnx", 1)
    second = write_model("second/model.onnx", 2)
    config = load_config(scenes.write_config("weighted.py:Weighted", first=str(first), second=str(second)))
    write_bundle(config, Path("bundle"))
    bundled = load_config(Path("bundle", BUNDLED_CONFIG)).params
    assert features(bundled.first) == one_file_features(1)
    assert features(bundled.second) == one_file_features(2)
