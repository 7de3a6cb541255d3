"""A config with all that it needs in one folder, so that it loads on any machine."""

import shutil
from pathlib import Path

from tracktune.core.files import write_text
from tracktune.pipeline.config import Config
from tracktune.pipeline.documents import to_yaml

BUNDLED_CONFIG = "config.yaml"


def write_bundle(config: Config, folder: Path) -> None:
    """Make the folder, with the config and copies of the plug-in and the model files that it names."""
    folder.mkdir()
    tracker = config.tracker.load()
    params = config.params.written()
    for name, value in params.items():
        if model_file := tracker.model_file(name, value):
            params[name] = Path(shutil.copy(model_file, folder)).name
    tracker_name = config.tracker.copy_to(folder).removeprefix(f"{folder}/")
    write_text(folder / BUNDLED_CONFIG, to_yaml({"tracker": tracker_name, "params": params}))
