"""`--class-names`: the names of a detector's class numbers."""

from collections.abc import Mapping
from pathlib import Path

import yaml

from tracktune.core.errors import InputError
from tracktune.core.files import read_text

MAX_NAMES_BYTES = 1 << 20
COCO_WORDS = ("coco", "coco80", "coco91")
_COCO_NAMES = (
    "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,stop sign,parking meter,"
    "bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,backpack,umbrella,,,handbag,tie,suitcase,frisbee,"
    "skis,snowboard,sports ball,kite,baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,"
    "cup,fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,cake,chair,couch,"
    "potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,cell phone,microwave,oven,toaster,sink,"
    "refrigerator,,book,clock,vase,scissors,teddy bear,hair drier,toothbrush"
)
COCO_91 = {number: name for number, name in enumerate(_COCO_NAMES.split(","), start=1) if name}
"""As COCO's own files number them: from 1, with gaps."""
COCO_80 = dict(enumerate(COCO_91.values()))
"""As YOLO models do: from 0, without gaps."""


def name_key(name: str) -> str:
    """What names are compared by: neither case nor the choice of space, dash or underscore matters."""
    return "_".join(name.casefold().replace("-", " ").replace("_", " ").split())


def read_class_names(given: Path | str | Mapping[int, str]) -> dict[int, str]:
    """The names that `Data.class_names` gives, by number. The word `coco` gives YOLO's numbering."""
    if isinstance(given, Mapping):
        return dict(given)
    if given in COCO_WORDS:
        return COCO_91 if given == "coco91" else COCO_80
    path = Path(given).expanduser()
    text = read_text(path, MAX_NAMES_BYTES)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return _names_in_yaml(path, text)
    names = {number: line.strip() for number, line in enumerate(text.splitlines()) if line.strip()}
    if not names:
        raise InputError(f"{path} has no class names. Write one on each line, beginning with class 0.")
    return names


def _names_in_yaml(path: Path, text: str) -> dict[int, str]:
    """`names` is a list, or a mapping from numbers."""
    try:
        # This loader leaves every value as text, so a class may be called `no` or `007`.
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid YAML ({' '.join(str(error).split())[:200]}).") from None
    names = document.get("names") if isinstance(document, dict) else document
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not names or not isinstance(names, dict) or not all(map(_is_numbered_name, names.items())):
        raise InputError(f"{path} needs `names: [person, car]` or `names: {{0: person, 1: car}}`, as in a data.yaml.")
    return {int(number): name for number, name in names.items()}


def _is_numbered_name(entry: tuple[object, object]) -> bool:
    number, name = entry
    return isinstance(number, str) and class_number(number) is not None and isinstance(name, str)


def class_number(word: str) -> int | None:
    """The number that a word is, if it is one that a class can have."""
    word = word.strip()
    return int(word) if word.isdecimal() and len(word) < 10 else None
