"""A tracker with its settings: what `export` writes, and `track` and `eval` read."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from tracktune.core.errors import InputError, quoted, suggest
from tracktune.datasets.data import paths_among
from tracktune.datasets.presets import FORMATS
from tracktune.pipeline.documents import read_mapping
from tracktune.pipeline.ultralytics_file import TYPE_KEY, as_config_document, refuse_shipped_name
from tracktune.trackers.params import Params, Values, plain_cause
from tracktune.trackers.registry import TrackerRef, find_tracker

KEYS = ("tracker", "online", "params", "provenance", "published")


@dataclass(frozen=True)
class Config:
    """A tracker with a checked value for each of its parameters.

    Wherever a `Config` is accepted, so are the path of a YAML file and a mapping such as `Config.of` takes. Either
    may be in the form of Ultralytics' tracker files.

    Attributes:
        tracker: Which tracker it is. `tracker.name` is what a config file calls it, and `tracker.online` says
            whether it gives only what a live system would see.
        params: The value of every parameter, as attributes; the default where the config gives none.
        classes: The classes that were chosen in the search that found it; none if it does not say.
        class_names: That search's names for the detector's class numbers, as `Data` takes them.
        class_map: Its entries `FROM=TO`.
        merge_classes: Whether it scored its classes as one.
        detector_classes: The numbers that its detection files gave those classes, if they had any.
        detector: The detector that it was tuned for, if it says.
        rules: The name of the format whose rules scored the search, if it says.
        had_second_detections: Whether the search's data had a second set of detections.

    Example:
        >>> config = Config.of({"tracker": "iou", "params": {"t_min": 3}})
        >>> config.params.t_min
        3
    """

    tracker: TrackerRef
    params: Params
    classes: tuple[str, ...] = ()
    class_names: str | dict[int, str] | None = None
    class_map: tuple[str, ...] = ()
    merge_classes: bool = False
    detector_classes: tuple[int, ...] = ()
    detector: str | None = None
    rules: str | None = None
    had_second_detections: bool = False

    @classmethod
    def of(cls, document: dict[str, Any], place: object = "config", folder: Path = Path()) -> "Config":
        """Check a mapping, and make a config of it.

        Args:
            document: Has `tracker`, a name, and optionally `params`, a mapping of names to values, and `online`.
                Or it has `tracker_type` and the other keys of one of Ultralytics' tracker files.
            place: What messages call the document, such as its file.
            folder: Plug-ins and model files that the document names are looked for relative to this.

        Raises:
            InputError: A key is misspelt or misplaced, the tracker is unknown, or a value is out of range.
        """
        if TYPE_KEY in document:
            document = as_config_document(document, place)
        _refuse_misspelt_keys(document, place)
        name = document.get("tracker")
        values = document.get("params") or {}
        if not isinstance(name, str) or not isinstance(values, dict):
            raise InputError(f"{place}: a config needs `tracker: NAME` and `params: {{NAME: VALUE, ...}}`.")
        try:
            reference = find_tracker(name, folder, values.values())
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        if _is_online(document, place):
            reference = reference.as_online(place)
        tracker = reference.load()
        for key in document:
            if key in tracker.Params.model_fields and key != "online":
                raise InputError(f"{place}: {key} is a parameter, so it belongs under `params:`.")
        values = {str(key): tracker.located(str(key), value, folder) for key, value in values.items()}
        params = tracker.Params.checked(values, f"{place}: params.", name)
        return cls(tracker=reference, params=params, **_tuned_for(document, place, folder))

    def as_online(self, place: object = "config") -> "Config":
        """The same config with `online: true`.

        Raises:
            InputError: The tracker or one of its settings looks ahead. The message begins with `place`.
        """
        reference = self.tracker.as_online(place)
        given = {name: value for name, value in self.params if name in self.params.model_fields_set}
        params = reference.load().Params.checked(given, f"{place}: params.", reference.name)
        return replace(self, tracker=reference, params=params)

    @property
    def links_across_classes(self) -> bool:
        """Whether its search did: it scored its classes as one, or under rules in which a track votes on its class."""
        return self.merge_classes or (self.rules in FORMATS and FORMATS[self.rules].rules.class_vote)

    def written(self) -> dict[str, Any]:
        """The mapping that a config file holds: `tracker`, `params`, and `online` if that is true."""
        return written_config(self.tracker.name, self.params.written(), online=self.tracker.online)


def written_config(tracker: str, params: Values, online: bool) -> dict[str, Any]:
    """The mapping that `Config.of` takes."""
    if online:
        return {"tracker": tracker, "online": True, "params": params}
    return {"tracker": tracker, "params": params}


def _is_online(document: dict[str, Any], place: object) -> bool:
    online = document.get("online", False)
    if not isinstance(online, bool):
        raise InputError(f"{place}: online is {quoted(online)}: it must be true or false.")
    return online


def _refuse_misspelt_keys(document: dict[str, Any], place: object) -> None:
    """Keys that resemble none of ours are let through: they may be the user's own notes."""
    for key in document:
        if key in KEYS:
            continue
        hint = suggest(key, KEYS)
        if hint.startswith("Did you mean"):
            raise InputError(f"{place}: {key} is not a key of a config. {hint}")


class TunedFor(BaseModel):
    """The keys of `provenance` that are fields of `Config`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    classes: tuple[str, ...] = ()
    class_names: str | dict[int, str] | None = None
    class_map: tuple[str, ...] = ()
    merge_classes: bool = False
    detector_classes: tuple[int, ...] = ()
    detector: str | None = None
    rules: str | None = None
    had_second_detections: bool = False


def _tuned_for(document: dict[str, Any], place: object, folder: Path) -> dict[str, Any]:
    provenance = document.get("provenance")
    if not isinstance(provenance, dict):
        return {}
    try:
        tuned = TunedFor.model_validate({key: value for key, value in provenance.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{place}: provenance.{problem['loc'][0]}: {plain_cause(problem['msg'])}") from None
    return dict(tuned) | {key: str(folder / path) for key, path in paths_among(dict(tuned)).items()}


ConfigLike = Config | dict[str, Any] | Path | str


def load_config(config: ConfigLike, online: bool = False) -> Config:
    """A checked config, from itself, a mapping or the path of a YAML file. `online` adds `online: true` to it."""
    if online:
        return load_config(config).as_online(place=config if isinstance(config, Path | str) else "config")
    if isinstance(config, Config):
        return config
    if isinstance(config, dict):
        return Config.of(config)
    path = Path(config)
    refuse_shipped_name(path)
    return Config.of(read_mapping(path, example="tracker: iou"), place=config, folder=path.parent)
