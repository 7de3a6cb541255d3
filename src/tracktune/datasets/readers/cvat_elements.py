"""Parses CVAT's XML as a stream. expat, unlike ElementTree, knows the line of each element and builds no tree."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from operator import itemgetter
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from tracktune.core.arrays import FloatArray
from tracktune.core.errors import InputError, quoted
from tracktune.datasets.readers.input_file import InputFile

BOX_ATTRIBUTES = ("frame", "xtl", "ytl", "xbr", "ybr", "outside", "keyframe", "rotation")
DEFAULTS = {"outside": "0", "keyframe": "1", "rotation": "0"}
OTHER_SHAPES = frozenset({"polygon", "polyline", "points", "ellipse", "cuboid", "mask", "skeleton"})
CHUNK_BYTES = 1 << 20
MAX_TAG_BYTES = 1 << 24
MAX_META_BYTES = 1 << 26
MAX_DEPTH = 64
EXPORT_AGAIN = 'Export the annotations as "CVAT for video 1.1".'

_usual_attributes = itemgetter(*BOX_ATTRIBUTES[:-1])


@dataclass(kw_only=True)
class Track:
    """A <track>, without its boxes."""

    attributes: dict[str, str]
    line: int
    first_box: int
    """The index of its first box among those of the file."""
    other_shapes: Counter[str] = field(default_factory=Counter)


class Elements:
    """The parts of a "CVAT for video" file, not yet checked.

    Attributes:
        meta: The <meta> element, which is empty if the file has none.
        tracks: In the file's order.
        box_lines: The line of each <box>.
    """

    def __init__(self, file: InputFile, meta_only: bool = False) -> None:
        self.file = file
        self.meta = Element("meta")
        self.tracks: list[Track] = []
        self.box_lines = array("i")
        self._numbers = array("d")
        self._depth = 0
        self._section = ""  # the open child of the root
        self._meta_builder = TreeBuilder()
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._parser.StartElementHandler = self._enter
        self._parser.EndElementHandler = self._leave
        self._parse(meta_only)

    def boxes(self) -> FloatArray:
        """(boxes, attributes) the `BOX_ATTRIBUTES` of each <box>."""
        return np.frombuffer(self._numbers).reshape(-1, len(BOX_ATTRIBUTES))

    def _parse(self, meta_only: bool) -> None:
        with self.file.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                self._feed(chunk, is_last=False)
                if meta_only and self.tracks:
                    return
                # expat reads an unfinished tag again with each chunk, so a huge one would take hours.
                if stream.tell() - self._parser.CurrentByteIndex > MAX_TAG_BYTES:
                    raise self._error(f"a tag or comment is longer than {MAX_TAG_BYTES:,} bytes. {EXPORT_AGAIN}")
                if self._section == "meta" and stream.tell() > MAX_META_BYTES:
                    raise self._error(f"<meta> is longer than {MAX_META_BYTES:,} bytes. Export fewer tasks at once.")
        self._feed(b"", is_last=True)

    def _feed(self, chunk: bytes, is_last: bool) -> None:
        try:
            self._parser.Parse(chunk, is_last)
        except expat.ExpatError as error:
            cause = "the file ends too soon" if is_last else expat.ErrorString(error.code)
            raise InputError(f"{self.file}, line {error.lineno}: not valid XML ({cause}). {EXPORT_AGAIN}") from None
        except (LookupError, ValueError):  # from the codec that the declaration names
            raise self._error("the encoding that the file declares is not read. Save it as UTF-8.") from None

    def _refuse_doctype(self, *_: object) -> None:
        """Entities can only be declared there, so without it none can expand or name another file."""
        raise self._error("the file has a <!DOCTYPE>, which CVAT does not write and which is not read. Remove it.")

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth == 3 and self._section == "track":
            if tag == "box":
                self._add_box(attributes)
            elif tag in OTHER_SHAPES:
                self.tracks[-1].other_shapes[tag] += 1
            return
        if self._depth == 1:
            self._check_root(tag)
        elif self._depth == 2:
            self._enter_section(tag, attributes)
        elif self._depth > MAX_DEPTH:
            raise self._error(f"elements are nested more than {MAX_DEPTH} deep. {EXPORT_AGAIN}")
        if tag == "box":
            raise self._error(f"this <box> is not directly in a <track>. {EXPORT_AGAIN}")
        if self._section == "meta":
            self._meta_builder.start(tag, attributes)

    def _leave(self, tag: str) -> None:
        self._depth -= 1
        if self._section != "meta":
            return
        element = self._meta_builder.end(tag)
        if self._depth == 1:
            self.meta = element
            self._section = ""
            self._parser.CharacterDataHandler = None

    def _check_root(self, tag: str) -> None:
        if tag == "sequence":
            raise self._error("this is UA-DETRAC's XML, not CVAT's. Read it with --format detrac, in its own layout.")
        if tag != "annotations":
            kind = "Pascal VOC, which has no tracks" if tag == "annotation" else f"XML with the root {quoted(tag)}"
            raise InputError(
                f"{self.file} was found, but is in no format that is read: it is {kind}. "
                'The XML that is read is "CVAT for video 1.1".'
            )

    def _enter_section(self, tag: str, attributes: dict[str, str]) -> None:
        self._section = tag
        if tag == "image":
            raise self._error(f'this is "CVAT for images", which has no tracks. {EXPORT_AGAIN}')
        if tag == "meta":
            self._meta_builder = TreeBuilder()
            self._parser.CharacterDataHandler = self._meta_builder.data
        elif tag == "track":
            line = self._parser.CurrentLineNumber
            self.tracks.append(Track(attributes=attributes, line=line, first_box=len(self.box_lines)))

    def _add_box(self, attributes: dict[str, str]) -> None:
        try:
            numbers = [*map(float, _usual_attributes(attributes)), float(attributes.get("rotation", 0))]
        except (KeyError, ValueError):
            numbers = [self._number(DEFAULTS | attributes, name) for name in BOX_ATTRIBUTES]
        self._numbers.fromlist(numbers)
        self.box_lines.append(self._parser.CurrentLineNumber)

    def _number(self, attributes: dict[str, str], name: str) -> float:
        if name not in attributes:
            raise self._error(f"<box> has no attribute {name}.")
        try:
            return float(attributes[name])
        except ValueError:
            raise self._error(f"{name} of <box> is {quoted(attributes[name])}, not a number.") from None

    def _error(self, cause: str) -> InputError:
        return InputError(f"{self.file}, line {self._parser.CurrentLineNumber}: {cause}")
