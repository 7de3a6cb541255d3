"""Reads and writes the YAML that specs and configs are in."""

import bisect
import math
import re
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import yaml

from tracktune.core.errors import InputError
from tracktune.core.files import read_text
from tracktune.pipeline import invisible

MAX_DOCUMENT_BYTES = 1 << 20
MAX_REPEATED_CHARACTERS = 1_000_000
"""How much text all the aliases of a document may stand for."""
MAX_NESTING = 64
MAX_DIGITS = 100

YAML_TAG = "tag:yaml.org,2002:"
"""What `!!` is short for."""
KNOWN_TAGS = ("str", "int", "float", "bool", "null", "seq", "map", "merge", "timestamp", "value")
PLAIN_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]*)")
UNUSABLE_CHARACTER = re.compile(r"[\x00\ud800-\udfff]")
"""An escape such as `\\0` can give these, but no path or UTF-8 text can hold them."""


class _Refusal(yaml.MarkedYAMLError):
    """Valid YAML that we do not take. Its `problem` is whole sentences."""


class _Invisible(Exception):
    """An invisible character at this index of the text changes what the document means."""

    def __init__(self, index: int) -> None:
        self.index = index


def _refuse(place: yaml.Node | yaml.Event, problem: str) -> NoReturn:
    raise _Refusal(problem=problem, problem_mark=place.start_mark)  # type: ignore[arg-type]


class _Extent(NamedTuple):
    """The size that a node would have with its aliases written out."""

    characters: int
    levels: int


class _Loader(yaml.SafeLoader):
    """Checks each node as it is read, before PyYAML or anything after it can expand an alias or merge a mapping."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._level = 0
        self._repeated_characters = 0
        self._extents: dict[yaml.Node, _Extent] = {}  # of the nodes that have been read to their end

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> Any:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        self._check_nesting(event, levels=1)
        self._level += 1
        node = super().compose_node(parent, index)
        self._level -= 1
        assert node is not None
        if isinstance(event, yaml.AliasEvent):
            self._check_alias(event, node)
        else:
            _check_node(node)
            self._extents[node] = self._measure(node)
        return node

    def _measure(self, node: yaml.Node) -> _Extent:
        if isinstance(node, yaml.ScalarNode):
            return _Extent(characters=1 + len(node.value), levels=1)
        children = node.value
        if isinstance(node, yaml.MappingNode):
            children = [child for key_and_value in node.value for child in key_and_value]
        extents = [self._extents[child] for child in children]
        return _Extent(
            characters=1 + sum(extent.characters for extent in extents),
            levels=1 + max((extent.levels for extent in extents), default=0),
        )

    def _check_nesting(self, event: yaml.Event, levels: int) -> None:
        if self._level + levels > MAX_NESTING:
            _refuse(event, f"lists and mappings are nested more than {MAX_NESTING} deep. Remove some levels.")

    def _check_alias(self, alias: yaml.AliasEvent, node: yaml.Node) -> None:
        if node not in self._extents:
            _refuse(alias, f"*{alias.anchor} is inside the value that it stands for, which never ends. Remove it.")
        self._check_nesting(alias, self._extents[node].levels)
        self._repeated_characters += self._extents[node].characters
        if self._repeated_characters > MAX_REPEATED_CHARACTERS:
            _refuse(
                alias,
                f"with *{alias.anchor}, the aliases stand for more than {MAX_REPEATED_CHARACTERS:,} characters. "
                "Use fewer aliases inside one another.",
            )

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError):  # PyYAML takes a tag's word for it, as in `!!float x`
            _refuse(node, f"{node.value!r:.40} cannot be read as {_short_tag(node)}. Correct it, or put it in quotes.")


def _short_tag(node: yaml.Node) -> str:
    return node.tag.replace(YAML_TAG, "!!")


def _check_node(node: yaml.Node) -> None:
    if node.tag.removeprefix(YAML_TAG) not in KNOWN_TAGS:
        _refuse(node, f"the tag {_short_tag(node)} is not supported. Write a plain value, list or mapping.")
    if isinstance(node, yaml.ScalarNode) and (unusable := UNUSABLE_CHARACTER.search(node.value)):
        _refuse(node, f"{unusable[0]!r} is not a character that text may have. Remove it, or use single quotes.")
    if isinstance(node, yaml.ScalarNode) and node.style is None:
        _check_unquoted(node, invisible.misleading(node.value))
    if isinstance(node, yaml.MappingNode):
        _check_keys([key for key, _ in node.value])


def _check_unquoted(node: yaml.ScalarNode, characters: list[str]) -> None:
    """Refuse the first of these invisible characters of the node, on its own line: a node may span several."""
    if characters:
        text = node.start_mark.buffer or ""
        raise _Invisible(text.index(characters[0], node.start_mark.index))


def _check_keys(keys: list[yaml.Node]) -> None:
    seen = set()
    for key in keys:
        if not isinstance(key, yaml.ScalarNode):
            _refuse(key, "a list or a mapping stands where a key belongs. Write a name before the colon.")
        if key.value in seen:  # PyYAML would silently keep the last
            raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
        seen.add(key.value)


def _text(loader: _Loader, node: yaml.ScalarNode) -> str:
    return loader.construct_scalar(node)


def _integer(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    # YAML 1.1 reads 0013 as octal and 1_2 as twelve, but they are the names of sequences.
    text = _text(loader, node)
    if not PLAIN_INTEGER.fullmatch(text):
        return text
    digits = len(text.lstrip("+-"))
    if digits > MAX_DIGITS:
        _refuse(
            node, f"a number has {digits:,} digits; the limit is {MAX_DIGITS}. Shorten it, or quote it if it is text."
        )
    return int(text)


def _float(loader: _Loader, node: yaml.ScalarNode) -> float:
    try:
        number = loader.construct_yaml_float(node)
    except OverflowError:
        number = math.inf
    if math.isinf(number) and "inf" not in node.value.lower():
        _refuse(node, "a number is beyond the range of a float. Make it smaller, or quote it if it is text.")
    return number


_Loader.add_constructor(f"{YAML_TAG}int", _integer)
_Loader.add_constructor(f"{YAML_TAG}float", _float)
_Loader.add_constructor(f"{YAML_TAG}timestamp", _text)  # a date may be a name too
_Loader.add_constructor(f"{YAML_TAG}value", _text)  # a lone =


def parse_yaml(text: str, place: object) -> Any:
    """The value that the text holds. `place` is what a message calls the text, such as its file or option."""
    try:
        return _load_or_blame_invisible(text)
    except _Invisible as error:
        raise InputError(invisible.message(text, error.index, place)) from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        if isinstance(error, _Refusal):
            raise InputError(f"{place}{line}: {error.problem}") from None
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{place}{line}: not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{place}: not valid YAML: {' '.join(str(error).split())}.") from None


def _load_or_blame_invisible(text: str) -> Any:
    try:
        return _load(text)
    except yaml.reader.ReaderError as error:  # a control character
        raise _Invisible(error.position) from None
    except yaml.YAMLError:
        suspects = invisible.outside_comments(text)
        if suspects and _is_valid(invisible.cleaned(text)):
            raise _Invisible(_culprit(text, suspects)) from None
        raise


def _culprit(text: str, suspects: list[int]) -> int:
    """The first of the invisible characters with which the text is wrong, once all later ones are cleaned away."""

    def is_wrong_up_to(index: int) -> bool:
        return not _is_valid(text[: index + 1] + invisible.cleaned(text[index + 1 :]))

    return suspects[bisect.bisect_left(suspects, True, hi=len(suspects) - 1, key=is_wrong_up_to)]


def _is_valid(text: str) -> bool:
    try:
        _load(text)
    except (yaml.YAMLError, _Invisible):
        return False
    return True


def _load(text: str) -> Any:
    loader = _Loader(text)
    try:
        return loader.get_single_data()
    except (ValueError, OverflowError):  # from the scanner, for an escape such as \UFFFFFFFF or a huge %YAML version
        raise yaml.MarkedYAMLError(problem="a number is out of range", problem_mark=loader.get_mark()) from None


def read_mapping(path: Path, example: str) -> dict[str, Any]:
    """A YAML file of keys and values. `example` is a line of such a file, for the message if it is not one."""
    document = parse_yaml(read_text(path, MAX_DOCUMENT_BYTES), path)
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected keys and values, such as `{example}`.")
    return {str(key): value for key, value in document.items()}


def to_yaml(document: Any) -> str:
    """With the keys in their given order."""
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120)
