"""Our hooks inside a JSON file of the user's. Every other byte stays as it is.

A key that we add is followed by ` :`, which is how we know to take it out again.
"""

import json
import re
from typing import Any, NamedTuple

SCRIPT = "ro-gate.sh"
NEW_FILE = b"{ \n}\n"
# Codex trusts a hook by its position, so this keeps the place of ours when the user's come after it.
PLACEHOLDER = '{"hooks": []}'
_BETWEEN = re.compile(r"[\s,:\ufeff]*")
_decode = json.JSONDecoder().raw_decode


class Item(NamedTuple):
    """A member of an object or an array, and its place in the text."""

    key: str | None
    start: int
    value_start: int
    end: int
    value: Any


def canonical(groups: dict[str, Any]) -> str:
    return json.dumps(groups, sort_keys=True)


def ours(data: bytes) -> bytes:
    """Our group under each event, in canonical form, or nothing. A file that is not of this shape is a ValueError."""
    document = json.loads(data.decode("utf-8-sig"))
    events = document.get("hooks", {}) if isinstance(document, dict) else None
    if not isinstance(events, dict) or not all(
        isinstance(groups, list) for groups in events.values()
    ):
        raise ValueError("expected an object whose `hooks` has a list for each event")
    found = {
        event: group for event, groups in events.items() for group in groups if _is_ours(group)
    }
    return canonical(found).encode() if found else b""


def put(data: bytes, groups: bytes) -> bytes:
    text = data.decode()
    for event, group in json.loads(groups).items():
        text = _with_member(text, _top(text).value_start, "hooks", "{}")
        text = _with_member(text, _reach(text, "hooks").value_start, event, "[]")
        at = _reach(text, "hooks", event).value_start
        if old := next((item for item in _items(text, at) if _is_ours(item.value)), None):
            text = (
                text
                if old.value == group
                else text[: old.start] + json.dumps(group) + text[old.end :]
            )
        else:
            text = _appended(text, at, json.dumps(group), depth=3)
    return _without(text, keep=list(json.loads(groups))).encode()


def take(data: bytes) -> bytes:
    return _without(data.decode(), keep=[]).encode()


def _without(text: str, keep: list[str]) -> str:
    for event in json.loads(ours(text.encode()) or "{}").keys() - keep:
        at = _reach(text, "hooks", event).value_start
        *before, last = _items(text, at)
        for item in [last, *reversed(before)]:
            if _is_ours(item.value):
                rest = text[: item.start] + PLACEHOLDER + text[item.end :]
                text = _removed(text, at, item) if item is last else rest
        text = _pruned(text, _reach(text, "hooks"), event)
        text = _pruned(text, _top(text), "hooks")
    return text


def _is_ours(group: object) -> bool:
    return f"/hooks/{SCRIPT}" in json.dumps(group)


def _top(text: str) -> Item:
    return Item(None, 0, text.index("{"), len(text), None)


def _reach(text: str, *keys: str) -> Item:
    found = _top(text)
    for key in keys:
        found = {item.key: item for item in _items(text, found.value_start)}[key]
    return found


def _items(text: str, opening: int) -> list[Item]:
    def skipped(at: int) -> int:
        between = _BETWEEN.match(text, at)
        return between.end() if between else at

    items, start = [], skipped(opening + 1)
    while text[start] not in "]}":
        key, at = _decode(text, start) if text[opening] == "{" else (None, start)
        value, end = _decode(text, skipped(at))
        items.append(Item(key, start, skipped(at), end, value))
        start = skipped(end)
    return items


def _with_member(text: str, opening: int, key: str, empty: str) -> str:
    is_there = any(item.key == key for item in _items(text, opening))
    return (
        text
        if is_there
        else _appended(text, opening, f'"{key}" : {empty}', depth=1 + (key != "hooks"))
    )


def _appended(text: str, opening: int, new: str, depth: int) -> str:
    items, eol = _items(text, opening), "\r\n" if "\r\n" in text else "\n"
    at = items[-1].end if items else opening + 1
    return f"{text[:at]}{',' * bool(items)}{eol}{'  ' * depth}{new}{text[at:]}"


def _removed(text: str, opening: int, item: Item) -> str:
    items = _items(text, opening)
    at = items.index(item)
    if at == 0 and len(items) > 1:
        return text[: item.start] + text[items[1].start :]
    return text[: items[at - 1].end if at else opening + 1] + text[item.end :]


def _pruned(text: str, parent: Item, key: str) -> str:
    item = {item.key: item for item in _items(text, parent.value_start)}[key]
    is_spent = not item.value and text[item.start : item.value_start].endswith('" : ')
    return _removed(text, parent.value_start, item) if is_spent else text
