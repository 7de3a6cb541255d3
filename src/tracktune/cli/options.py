"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from tracktune.datasets.dataset import Data

Store = Annotated[
    Path | None,
    Option(metavar="DIR", help="Results, caches and MLflow. [default: TRACKTUNE_STORE or ./tracktune-store]"),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
DataFolder = Annotated[Path, Argument(metavar="DATA", help="A folder of truth and detections.")]
DataOverride = Annotated[Path | None, Option("--data", metavar="DIR", help="Use this data, not the spec's.")]
SpecFile = Annotated[Path, Argument(metavar="SPEC", help="The search, in YAML.")]
Name = Annotated[str, Argument(metavar="NAME", help="The latest search of this name.")]
Labels = Annotated[list[str] | None, Option("--label", help="Search only this tracker. Repeatable.")]
SkipMissing = Annotated[bool, Option("--skip-missing", help="Leave out, and list, what the data lacks.")]
Label = Annotated[str | None, Option(help="Only this tracker.")]
Detector = Annotated[str | None, Option(help="Only this detector.")]
Objective = Annotated[str | None, Option(help="An objective's name, a metric, or '{metric: MOTA, over: mean}'.")]

Choice = dict[str, Any]
"""The data options that were given, under the names that `Data` has for them."""

DATA_OPTIONS = {
    "format": Annotated[
        str | None, Option(help="mot15, mot17, mot20, detrac, visdrone, visdrone2018, mots or kitti-mots.")
    ],
    "detectors": Annotated[list[str] | None, Option("--detector", help="Only this detector. Repeatable.")],
    "sequences": Annotated[list[str] | None, Option("--sequence", help="Only this sequence. Repeatable.")],
    "classes": Annotated[list[str] | None, Option("--class", help="Score this class, by name or number. Repeatable.")],
    "frames": Annotated[str | None, Option(help="A folder of images or a video; may contain {sequence}.")],
    "frame_offset": Annotated[
        int | None, Option(min=-1, max=1, help="Added to the frames of detections and results to give the truth's.")
    ],
}


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the data options in the place of the command's `choice` parameter."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {name: value for name in DATA_OPTIONS if (value := arguments.pop(name)) is not None}
        command(
            choice={name: tuple(each) if isinstance(each, list) else each for name, each in given.items()}, **arguments
        )

    own = [each for each in inspect.signature(command).parameters.values() if each.name != "choice"]
    keyword = inspect.Parameter.KEYWORD_ONLY
    shared = [inspect.Parameter(name, keyword, default=None, annotation=kind) for name, kind in DATA_OPTIONS.items()]
    wrapper.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return wrapper


def data_of(path: Path, choice: Choice) -> "Data":
    from tracktune.datasets.dataset import Data

    return Data(path, **choice)
