"""Grafts the test runner's settings from one version of a JSON or TOML file onto another."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from ro.ecosystems.base import Graft

KeyPath = Sequence[str]


def graft_json(*sections: KeyPath) -> Graft:
    """Return the graft that takes these key paths, and leaves the rest, such as dependencies."""
    return _make_graft(sections, lambda text: json.loads(text or "{}"), _format_json)


def graft_toml(*sections: KeyPath) -> Graft:
    return _make_graft(sections, _parse_toml, lambda document: str(document.as_string()))


def _make_graft(
    sections: Sequence[KeyPath], parse: Callable[[str], Any], write: Callable[[Any], str]
) -> Graft:
    def graft(source: bytes, target: bytes) -> bytes:
        try:
            wanted = parse(source.decode("utf-8-sig"))
            document = parse(target.decode("utf-8-sig"))
            altered = [each for each in sections if _get(wanted, each) != _get(document, each)]
            for keys in altered:
                _replace(document, keys, _get(wanted, keys))
        except (ValueError, TypeError, AttributeError):
            return source
        return write(document).encode() if altered else target

    return graft


def _parse_toml(text: str) -> Any:
    import tomlkit

    return tomlkit.parse(text)


def _format_json(document: Any) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _get(document: Any, keys: KeyPath) -> Any:
    for key in keys:
        if not isinstance(document, dict):
            return None
        document = document.get(key)
    return document


def _replace(document: Any, keys: KeyPath, value: object) -> None:
    """Set the value at these keys, or delete it for None."""
    *outer_keys, last_key = keys
    for key in outer_keys:
        document = document.setdefault(key, {})
    if value is None:
        del document[last_key]
    else:
        document[last_key] = value
