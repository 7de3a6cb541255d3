"""Arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import tracktune
from tracktune.api.options import DataOptions

MAX_WORKERS = 100_000

DataFolder = Annotated[Path, Argument(metavar="DATA", help="A folder of truth and detections, or a file of truth.")]
SpecFile = Annotated[Path, Argument(metavar="SPEC", help="The search, in YAML.")]
SearchName = Annotated[str, Argument(metavar="NAME", help="The latest search of this name.")]

Store = Annotated[
    Path | None,
    Option(metavar="DIR", help="Results, caches and MLflow. [default: TRACKTUNE_STORE or ./tracktune-store]"),
]
HiddenStore = Annotated[Path | None, Option(hidden=True)]
"""For commands that use no store, so that a script can give `--store` to every command."""
Online = Annotated[bool, Option("--online", help="Give only what a live system would see, as `online: true` does.")]
Force = Annotated[bool, Option("--force", help="Replace files that are not an earlier output of this command.")]
TrustCode = Annotated[
    bool, Option("--trust-code", help="Run the plug-in and models that the search names, wherever they come from.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]

DataOverride = Annotated[Path | None, Option("--data", metavar="DIR", help="Use this data, not the spec's.")]
Labels = Annotated[list[str] | None, Option("--label", help="Search only this tracker. Repeatable.")]
SkipMissing = Annotated[bool, Option("--skip-missing", help="Leave out, and list, what the data lacks.")]

Label = Annotated[str | None, Option(help="Only this tracker.")]
Detector = Annotated[str | None, Option(help="Only this detector.")]
Objective = Annotated[str | None, Option(help="An objective's name, a metric, or '{metric: MOTA, over: mean}'.")]

JobsAddress = Annotated[str, Option(metavar="URL", envvar="RAY_API_SERVER_ADDRESS", help="Ray's Jobs API.")]
LOCAL_JOBS_ADDRESS = "http://127.0.0.1:8265"

DATA_OPTIONS = {
    "format": Annotated[
        str | None,
        Option(help="custom, mot15, mot17, mot20, detrac, visdrone, visdrone2018, kitti, mots or kitti-mots."),
    ],
    "detectors": Annotated[list[str] | None, Option("--detector", help="Only this detector. Repeatable.")],
    "sequences": Annotated[list[str] | None, Option("--sequence", help="Only this sequence. Repeatable.")],
    "classes": Annotated[list[str] | None, Option("--class", help="Score this class, by name or number. Repeatable.")],
    "frames": Annotated[str | None, Option(help="A folder of images or a video; may contain {sequence}.")],
    "frame_offset": Annotated[
        int | None, Option(help="Added to the frames of detections and results to give the truth's.")
    ],
    "truth": Annotated[str | None, Option(metavar="PATH", help="A file or folder of truth; may contain {sequence}.")],
    "detections": Annotated[
        str | None, Option(metavar="PATH", help="A file or folder of detections; may contain {sequence}.")
    ],
    "second_detections": Annotated[
        str | None, Option(metavar="PATH", help="The same detector's output with a looser NMS, for TrackTrack.")
    ],
    "size": Annotated[str | None, Option(metavar="WxH", help="The image size, such as 1920x1080.")],
    "class_names": Annotated[
        str | None,
        Option(metavar="FILE", help="The detector's class names: a YOLO data.yaml, a name on each line, or coco."),
    ],
    "class_map": Annotated[
        list[str] | None,
        Option(metavar="FROM=TO", help="Take this class of the detections or results as the truth's. Repeatable."),
    ],
    "merge_classes": Annotated[bool | None, Option("--merge-classes", help="Score the chosen classes as one.")],
    "frame_range": Annotated[
        str | None, Option(metavar="RANGE", help="301:600, half-train, half-val, labelled or all.")
    ],
    "seqmap": Annotated[str | None, Option(metavar="FILE", help="TrackEval's list of the sequences to use.")],
    "columns": Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="The columns of results, or else detections, that have no header: frame,id,x1,y1,x2,y2. "
            "Begin with truth=, detections= or results= to say which. Repeatable.",
        ),
    ],
}
"""By their keys in `DataOptions`. Its `path` is missing, since each command takes that in its own way."""


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the data options to a command, which receives those that were given as its `dataset: DataOptions`.

    typer reads a command's options from its signature, so the wrapper's signature lists them in the place of `dataset`.
    """

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        dataset = {}
        for name in DATA_OPTIONS:
            value = arguments.pop(name)
            if value is not None:
                dataset[name] = tuple(value) if isinstance(value, list) else value
        command(dataset=dataset, **arguments)

    parameters = dict(inspect.signature(command).parameters)
    del parameters["dataset"]
    for name, annotation in DATA_OPTIONS.items():
        parameters[name] = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
    wrapper.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    wrapper.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return wrapper


def data_in(folder: Path, dataset: DataOptions) -> "tracktune.Data":
    """The part of a folder's data that the data options choose."""
    chosen: dict[str, Any] = {**dataset, "path": folder}
    return tracktune.Data(**chosen)
