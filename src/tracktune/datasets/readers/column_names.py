"""What the names in a header, or those given with --columns, say about a table's columns."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from tracktune.core.errors import InputError, listing, quoted


class Certainty(IntEnum):
    """Where several names have one meaning, the most certain has it: `track_id` rather than `id`."""

    VAGUE = 0
    LIKELY = 1
    SURE = 2


SPELLINGS: dict[str, tuple[str, str, str]] = {
    "frame": ("fr|fn|frames", "", "frame(id|idx|index|no|nr|num|number|count|counter|[01]based|[01]indexed)?"),
    "id": (
        "id",
        "(object|obj|target|instance|person|vehicle)id",
        "(track|tracker|tracking|tracklet)id|track|identity|tid",
    ),
    "score": ("prob|probability", "(det|detection)(score|conf|confidence)", "(conf|confidence)(score)?|scores?"),
    "flag": ("mark|active|valid|consider|considered", "", "flag|notignored"),
    "ignore": ("lost|outside", "", "ignored?"),
    "crowd": ("", "", "iscrowd"),
    "class": (
        "label|(object|obj)?type",
        "class|cls|category|(object|obj)(class|category)",
        "(class|cls|category|cat|label)(id|idx|index|num|number)",
    ),
    "class_name": ("name", "", "(class|cls|category|label)(name|label)"),
    "video": (
        "seq|(camera|cam)(id|name)?",
        "(video|sequence|seq|clip)id",
        "(video|sequence|clip)(name|file|path)?|seqname",
    ),
}
"""For each meaning, its vague, likely and sure spellings, in lower case and without anything but letters and digits."""
BOX_SPELLINGS = {
    "left": "left|x1|xmin|minx|xtl|tlx|xleft|leftx|topleftx|xtopleft",
    "top": "top|y1|ymin|miny|ytl|tly|ytop|topy|toplefty|ytopleft",
    "right": "right|x2|xmax|maxx|xbr|brx|xright|rightx|bottomrightx|xbottomright",
    "bottom": "bottom|y2|ymax|maxy|ybr|bry|ybottom|bottomy|bottomrighty|ybottomright",
    "cx": "cx|xc|xcent(?:er|re)|cent(?:er|re)x",
    "cy": "cy|yc|ycent(?:er|re)|cent(?:er|re)y",
    "width": "width|w",
    "height": "height|h",
    "x": "x",
    "y": "y",
}
"""A bare x and y are taken for left and top where nothing else gives the box's place."""
BOX_NAME = "(?P<prefix>bb|bbox|box|boundingbox)?(?:%s)(?:px|pixels?|(?P<fraction>n|norm|normali[sz]ed|rel))?"
BOX_FORMS = (
    ("left", "top", "right", "bottom"),
    ("left", "top", "width", "height"),
    ("cx", "cy", "width", "height"),
    ("x", "y", "right", "bottom"),
    ("x", "y", "width", "height"),
)
"""The first that a table has is used. Corners come first, since a width beside them may be the image's."""
SKIP = ("-", "_", "", "skip")
FRACTIONS = "fractions"
"""In --columns, this word names no column, but says that the boxes are fractions of the image's size."""
EXAMPLE = "--columns frame,id,x1,y1,x2,y2,score"
BOX_HINT = "A box is x1,y1,x2,y2 (corners), left,top,width,height, or cx,cy,width,height (centre)."


class Name(NamedTuple):
    """What one column's name says."""

    meaning: str
    certainty: Certainty
    is_fraction: bool = False


@dataclass(frozen=True)
class Naming:
    """Which column has which meaning."""

    names: list[str]
    """As they were written."""
    index: dict[str, int]
    """The column of each meaning that the table has."""
    box_form: tuple[str, ...]
    """One of BOX_FORMS."""
    in_fractions: bool

    @property
    def box_indices(self) -> list[int]:
        """The four columns of the box, in the order of `box_form`."""
        return [self.index[meaning] for meaning in self.box_form]

    @property
    def states_boxes(self) -> bool:
        """False for x, y, width and height, which some programs write for the centre."""
        return self.box_form != BOX_FORMS[-1]

    @property
    def is_in_mot_order(self) -> bool:
        """Whether the first six columns are frame, id and the box, in whichever form."""
        return [self.index["frame"], self.index.get("id"), *self.box_indices] == list(range(6))

    def is_vague(self, meaning: str) -> bool:
        """Whether the column that has this meaning might as well mean something else."""
        name = understand(self.names[self.index[meaning]])
        return name is not None and name.certainty == Certainty.VAGUE


def understand(text: str) -> Name | None:
    """What a name means, whatever its case, spaces and punctuation; None if that is not known."""
    bare = re.sub(r"[\W_]", "", text.lower())
    if not bare:
        return None
    for meaning, spellings in SPELLINGS.items():
        for certainty, spelling in zip(Certainty, spellings, strict=True):
            if re.fullmatch(spelling, bare):
                return Name(meaning, certainty)
    if "%" in text:  # a box in percent is in neither of the units that are read
        return None
    for meaning, spelling in BOX_SPELLINGS.items():
        match = re.fullmatch(BOX_NAME % spelling, bare)
        if match and match["fraction"]:
            return Name(meaning, Certainty.VAGUE, is_fraction=True)
        if match:
            return Name(meaning, Certainty.SURE if match["prefix"] else Certainty.LIKELY)
    return None


def name_columns(names: list[str], place: str, hint: str, are_equal: Callable[[int, int], bool]) -> Naming:
    """Find the frame, the box and the rest among a header's names. Names that are not understood get no meaning.

    Args:
        names: The header's cells.
        place: Where they are, to begin a message with.
        hint: The way out, to end a message with.
        are_equal: Says whether two columns hold the same values, so that it does not matter which is read.
    """
    understood = {position: name for position, text in enumerate(names) if (name := understand(text))}
    candidates: dict[str, list[int]] = {}
    for meaning in {name.meaning for name in understood.values()}:
        rivals = {position: name.certainty for position, name in understood.items() if name.meaning == meaning}
        candidates[meaning] = [position for position in rivals if rivals[position] == max(rivals.values())]

    unknown = [quoted(text) for position, text in enumerate(names) if text and position not in understood]
    not_understood = f" Not understood: {listing(unknown)}." if unknown else ""
    box_form = _box_form(understood, set(candidates))
    if box_form is None:
        raise InputError(f"{place}: the columns' names do not give a box.{not_understood} {BOX_HINT} {hint}")
    if "frame" not in candidates:
        raise InputError(
            f"{place}: there is no frame column, so the boxes cannot be placed in time.{not_understood} "
            'Add one called frame; with supervision, append(detections, custom_data={"frame": number}) does.'
        )

    index = {}
    for meaning in (*box_form, *SPELLINGS):
        if meaning not in candidates:
            continue
        first, *others = candidates[meaning]
        for other in others:
            # Of two columns for the class, one may have its number and the other its name.
            if not meaning.startswith("class") and not are_equal(first, other):
                both = f"{quoted(names[first])} and {quoted(names[other])}"
                raise InputError(f"{place}: both {both} may be the {meaning.replace('_', ' ')}. {hint}")
        index[meaning] = first
    units = {understood[index[meaning]].is_fraction for meaning in box_form}
    if len(units) > 1:
        raise InputError(f"{place}: some of the box's columns are named as fractions and some as pixels. {hint}")
    return Naming(names=names, index=index, box_form=box_form, in_fractions=units.pop())


def _box_form(understood: dict[int, Name], meanings: set[str]) -> tuple[str, ...] | None:
    forms = [form for form in BOX_FORMS if meanings.issuperset(form)]
    # MOT's own columns are the box, whatever has been added after them.
    in_mot_place = tuple(understood[position].meaning for position in range(2, 6) if position in understood)
    if in_mot_place in forms and in_mot_place != BOX_FORMS[-1]:
        return in_mot_place
    return forms[0] if forms else None


def given_naming(words: tuple[str, ...]) -> Naming:
    """What --columns says. Unlike in a header, every name must be understood."""
    names = [word.strip() for word in words if word.strip().lower() != FRACTIONS]
    place = f"--columns {','.join(words)}"
    for name in names:
        if name.lower() not in SKIP and understand(name) is None:
            raise InputError(
                f"{place}: {quoted(name)} is not a column's name. The names are frame, id, score, class, class_name, "
                f"flag, video, and - for a column to skip. {BOX_HINT}"
            )
    names = ["" if name.lower() in SKIP else name for name in names]
    if not any(name.meaning == "frame" for name in map(understand, names) if name):
        raise InputError(f"{place}: one of the columns must be frame.")
    naming = name_columns(names, place, f"An example: {EXAMPLE}", are_equal=lambda first, other: False)
    in_fractions = naming.in_fractions or len(names) < len(words)
    return Naming(names=names, index=naming.index, box_form=naming.box_form, in_fractions=in_fractions)
