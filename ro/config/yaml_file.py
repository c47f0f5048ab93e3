"""Loading a YAML file so that every complaint names the file and line."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ro.errors import RoError

if TYPE_CHECKING:
    from ruamel.yaml.comments import CommentedMap

MAX_BYTES = 256 * 2**10


def load(path: Path) -> "CommentedMap":
    """The file's top-level mapping, with its comments and positions."""
    from ruamel.yaml import YAML
    from ruamel.yaml.comments import CommentedMap
    from ruamel.yaml.error import YAMLError

    if path.stat().st_size > MAX_BYTES:
        raise RoError(f"{path} is larger than {MAX_BYTES // 1024} KB, the limit for a YAML file.")
    yaml = YAML()
    yaml.preserve_quotes = True
    try:
        document = yaml.load(path.read_bytes())
    except (YAMLError, ValueError, LookupError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise RoError(
            f"{path}{f':{mark.line + 1}' if mark else ''}: not valid YAML: {problem}"
        ) from error
    if document is None:
        return CommentedMap()
    if not isinstance(document, CommentedMap):
        raise RoError(f"{path}:1: expected lines of the form `key: value`.")
    return document


def line_of(mapping: Any, key: object) -> int:
    """The line of a key in a loaded mapping, or of an index in a loaded list."""
    position = (mapping.lc.data or {}).get(key)
    return int(position[0] if position else mapping.lc.line or 0) + 1
