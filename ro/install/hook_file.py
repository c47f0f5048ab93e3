"""Our hooks inside a JSON file of the user's. Every other byte stays as it is.

The file has the shape `{"hooks": {EVENT: [GROUP, ...]}}`, and we have one group under each event.
A key that we add is followed by ` :`, which is how we know to take it out again.
"""

import json
import re
from typing import Any, NamedTuple

from ro.hosts.base import HOOK_SCRIPT

NEW_FILE = b"{ \n}\n"
# Codex trusts a hook by its position, so this keeps the place of ours if the user's come after it.
PLACEHOLDER = '{"hooks": []}'
_SEPARATORS = re.compile(r"[\s,:\ufeff]*")
_decode = json.JSONDecoder().raw_decode


class JsonMember(NamedTuple):
    """A member of an object or an array, and its offsets in the text."""

    key: str | None
    start: int
    value_start: int
    end: int
    value: Any


def canonical_json(groups: dict[str, Any]) -> str:
    return json.dumps(groups, sort_keys=True)


def find_hooks(data: bytes) -> bytes:
    """Return our group under each event as canonical JSON, or b"" if we have none.

    Raises ValueError if the file is not of the expected shape.
    """
    document = json.loads(data.decode("utf-8-sig"))
    events = document.get("hooks", {}) if isinstance(document, dict) else None
    if not isinstance(events, dict) or not all(isinstance(each, list) for each in events.values()):
        raise ValueError("expected an object whose `hooks` has a list for each event")
    ours = {}
    for event, groups in events.items():
        for group in filter(_is_ours, groups):
            ours[event] = group
    if ours:
        return canonical_json(ours).encode()
    return b""


def put_hooks(data: bytes, groups_json: bytes) -> bytes:
    """Return `data` with exactly these groups of ours, each in its old place if it had one."""
    text = data.decode()
    groups = json.loads(groups_json)
    for event, group in groups.items():
        text = _ensure_key(text, [], "hooks", "{}")
        text = _ensure_key(text, ["hooks"], event, "[]")
        opening = _find_opening(text, ["hooks", event])
        old = next((member for member in _members(text, opening) if _is_ours(member.value)), None)
        if not old:
            text = _append_member(text, opening, json.dumps(group), depth=3)
        elif old.value != group:
            text = _replace_member(text, old, json.dumps(group))
    return _remove_groups(text, keep=list(groups)).encode()


def remove_hooks(data: bytes) -> bytes:
    """Return `data` without our groups, and without the keys that we added for them."""
    return _remove_groups(data.decode(), keep=[]).encode()


def _remove_groups(text: str, keep: list[str]) -> str:
    ours = json.loads(find_hooks(text.encode()) or "{}")
    for event in ours.keys() - keep:
        opening = _find_opening(text, ["hooks", event])
        *earlier, last = _members(text, opening)
        if _is_ours(last.value):
            text = _remove_member(text, opening, last)
        for member in reversed(earlier):  # from the end, so that the other offsets stay true
            if _is_ours(member.value):
                text = _replace_member(text, member, PLACEHOLDER)
        text = _prune_key(text, ["hooks"], event)
        text = _prune_key(text, [], "hooks")
    return text


def _is_ours(group: object) -> bool:
    return f"/hooks/{HOOK_SCRIPT}" in json.dumps(group)


def _ensure_key(text: str, parents: list[str], key: str, empty_value: str) -> str:
    opening = _find_opening(text, parents)
    if any(member.key == key for member in _members(text, opening)):
        return text
    return _append_member(text, opening, f'"{key}" : {empty_value}', depth=len(parents) + 1)


def _prune_key(text: str, parents: list[str], key: str) -> str:
    """Remove a key if we added it and it holds nothing now."""
    opening = _find_opening(text, parents)
    member = _find_member(text, opening, key)
    is_our_key = text[member.start : member.value_start].endswith('" : ')
    if is_our_key and not member.value:
        return _remove_member(text, opening, member)
    return text


def _find_opening(text: str, keys: list[str]) -> int:
    """Return the offset of the bracket that opens the value which these keys lead to."""
    opening = text.index("{")
    for key in keys:
        opening = _find_member(text, opening, key).value_start
    return opening


def _find_member(text: str, opening: int, key: str) -> JsonMember:
    """Return the last member with this key, which is the one that a parser keeps."""
    by_key = {member.key: member for member in _members(text, opening)}
    return by_key[key]


def _members(text: str, opening: int) -> list[JsonMember]:
    members = []
    start = _skip_separators(text, opening + 1)
    while text[start] not in "]}":
        key = None
        value_start = start
        if text[opening] == "{":
            key, key_end = _decode(text, start)
            value_start = _skip_separators(text, key_end)
        value, end = _decode(text, value_start)
        members.append(JsonMember(key, start, value_start, end, value))
        start = _skip_separators(text, end)
    return members


def _skip_separators(text: str, offset: int) -> int:
    separators = _SEPARATORS.match(text, offset)
    return separators.end() if separators else offset


def _append_member(text: str, opening: int, new: str, depth: int) -> str:
    eol = "\r\n" if "\r\n" in text else "\n"
    line = f"{eol}{'':{2 * depth}}{new}"
    members = _members(text, opening)
    if not members:
        return text[: opening + 1] + line + text[opening + 1 :]
    end = members[-1].end
    return f"{text[:end]},{line}{text[end:]}"


def _replace_member(text: str, member: JsonMember, new: str) -> str:
    return text[: member.start] + new + text[member.end :]


def _remove_member(text: str, opening: int, member: JsonMember) -> str:
    """Cut a member out, with the comma before it or, for the first, the one after it."""
    members = _members(text, opening)
    position = members.index(member)
    if position > 0:
        return text[: members[position - 1].end] + text[member.end :]
    if len(members) > 1:
        return text[: member.start] + text[members[1].start :]
    return text[: opening + 1] + text[member.end :]
