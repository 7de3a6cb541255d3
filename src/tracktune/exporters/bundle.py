"""A config with all that it needs in one folder, so that it loads on any machine."""

import shutil
from pathlib import Path

from tracktune.core.files import write_text
from tracktune.pipeline.config import Config, written_config
from tracktune.pipeline.documents import to_yaml
from tracktune.trackers.model_files import model_files

BUNDLED_CONFIG = "config.yaml"


def write_bundle(config: Config, folder: Path) -> None:
    """Make the folder, with the config and copies of the plug-in and the model files that it names."""
    folder.mkdir()
    tracker = config.tracker.load()
    params = config.params.written()
    for name, value in params.items():
        if model_file := tracker.model_file(name, value):
            # Each has a folder of its own, since the files of two models often have the same names.
            copy = _copy_model(model_file, folder / f"model-{name}")
            params[name] = str(copy.relative_to(folder))
    tracker_name = config.tracker.copy_to(folder).removeprefix(f"{folder}/")
    document = written_config(tracker_name, params, online=config.tracker.online)
    # With these, the model treats classes as its search did.
    provenance = {"rules": config.rules, "merge_classes": config.merge_classes}
    write_text(folder / BUNDLED_CONFIG, to_yaml({**document, "provenance": provenance}))


def _copy_model(model: Path, folder: Path) -> Path:
    """Copy a model with its weights, which keep their paths relative to it. Returns the copy."""
    for path in model_files(model):
        copy = folder / path.relative_to(model.parent)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return folder / model.name
