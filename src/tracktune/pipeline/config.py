"""A tracker with its settings: what `export` writes, and `track` and `eval` read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tracktune.core.errors import InputError, suggest
from tracktune.pipeline.documents import read_mapping
from tracktune.trackers.params import Params, Value
from tracktune.trackers.registry import TrackerRef, find_tracker

KEYS = ("tracker", "params", "provenance", "published")


@dataclass(frozen=True)
class Config:
    tracker: TrackerRef
    params: Params
    classes: tuple[str, ...] = ()
    """Those that were chosen in its search, if it says."""

    @classmethod
    def of(cls, document: dict[str, Any], place: object = "config", folder: Path = Path()) -> "Config":
        """From a mapping with `tracker` and `params`. Files that it names are looked for relative to `folder`."""
        for key in document:
            if key not in KEYS and (hint := suggest(key, KEYS)).startswith("Did you mean"):
                raise InputError(f"{place}: {key} is not a key of a config. {hint}")
        name, values = document.get("tracker"), document.get("params") or {}
        if not isinstance(name, str) or not isinstance(values, dict):
            raise InputError(f"{place}: a config needs `tracker: NAME` and `params: {{NAME: VALUE, ...}}`.")
        try:
            tracker = find_tracker(name, folder)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        kind = tracker.load().Params
        for key in document.keys() & kind.model_fields.keys():
            raise InputError(f"{place}: {key} is a parameter, so it belongs under `params:`.")
        values = {str(key): tracker.load().located(str(key), value, folder) for key, value in values.items()}
        provenance = document.get("provenance")
        classes = provenance.get("classes") if isinstance(provenance, dict) else None
        classes = tuple(map(str, classes)) if isinstance(classes, list) else ()
        return cls(tracker, kind.checked(values, f"{place}: params.", name), classes)

    def written(self) -> dict[str, Any]:
        return {"tracker": self.tracker.name, "params": self.params.written()}


ConfigLike = Config | dict[str, Any] | Path | str


def load_config(config: ConfigLike) -> Config:
    if isinstance(config, Config):
        return config
    if isinstance(config, dict):
        return Config.of(config)
    return Config.of(read_mapping(Path(config), "tracker: iou"), config, Path(config).parent)


def located(value: Value, folder: Path) -> Value:
    if isinstance(value, str) and value.endswith(".onnx") and (path := folder / Path(value).expanduser()).is_file():
        return str(path.resolve())
    return value
