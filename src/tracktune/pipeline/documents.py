"""Reads and writes the YAML that specs and configs are in."""

from pathlib import Path
from typing import Any

import yaml

from tracktune.core.errors import InputError
from tracktune.core.files import read_text

MAX_DOCUMENT_BYTES = 1 << 20


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def _integer(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    # YAML 1.1 reads 0013 as octal and 1_2 as twelve, but they are the names of sequences.
    text = str(node.value)
    is_plain_decimal = text.lstrip("+-") == str(abs(loader.construct_yaml_int(node)))
    return int(text) if is_plain_decimal else text


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)  # a date may be a name too


def parse_yaml(text: str, place: object) -> Any:
    """The value that the text holds. `place` is what a message calls the text, such as its file or option."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise InputError(f"{place}{line}: not valid YAML: {error.problem}.{hint}") from None
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{place}: not valid YAML: {' '.join(str(error).split())}.") from None


def read_mapping(path: Path, example: str) -> dict[str, Any]:
    """A YAML file of keys and values. `example` is a line of such a file, for the message if it is not one."""
    document = parse_yaml(read_text(path, MAX_DOCUMENT_BYTES), path)
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected keys and values, such as `{example}`.")
    return {str(key): value for key, value in document.items()}


def to_yaml(document: Any) -> str:
    """With the keys in their given order."""
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120)
