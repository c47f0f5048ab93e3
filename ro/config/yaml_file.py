"""Loading a YAML file so that every complaint names the file and line."""

import re
from pathlib import Path
from typing import Any

from ro.errors import RoError

MAX_BYTES = 256 * 2**10


def load(path: Path, as_typed: bool = False) -> dict[Any, Any]:
    """Load the file's top-level mapping. It keeps its comments, and positions for `line_of`.

    With `as_typed`, what YAML takes for a number, a date or a truth value stays text.
    """
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap
    from ruamel.yaml.error import YAMLError

    if path.stat().st_size > MAX_BYTES:
        raise RoError(f"{path} is larger than {MAX_BYTES // 1024} KB, the limit for a YAML file.")
    yaml = YAML()
    yaml.preserve_quotes = True
    if as_typed:
        yaml.Constructor = _make_text_constructor()
    try:
        document = yaml.load(path.read_bytes())
    except (YAMLError, ValueError, LookupError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        raise RoError(f"{place}: not valid YAML: {describe_error(error)}") from error
    if document is None:
        return CommentedMap()
    if not isinstance(document, CommentedMap):
        raise RoError(f"{path}:1: expected lines of the form `key: value`.")
    return document


def _make_text_constructor() -> type:
    from ruamel.yaml.constructor import RoundTripConstructor

    class TextConstructor(RoundTripConstructor):
        pass

    for tag in ("int", "float", "bool", "timestamp"):
        TextConstructor.add_constructor(f"tag:yaml.org,2002:{tag}", lambda _, node: node.value)
    return TextConstructor


def describe_error(error: Exception) -> str:
    """Return the parser's complaint without the values that it quotes, which may be secrets."""
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    return re.sub(r"(?s) with value .*|(?<=undefined alias).*", "", problem)


def line_of(mapping: Any, key: object) -> int:
    """The line of a key in a loaded mapping, or of an index in a loaded list."""
    position = (mapping.lc.data or {}).get(key)
    if position:
        return int(position[0]) + 1
    return int(mapping.lc.line or 0) + 1
