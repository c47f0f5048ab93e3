"""Editing valid JSON as text, so that every other byte stays as it is.

A key that we add is followed by ` :`, which is how we know to take it out again.
"""

import json
import re
from typing import Any, NamedTuple

NEW_FILE = b"{ \n}\n"
_SEPARATORS = re.compile(r"[\s,:\ufeff]*")
_decode = json.JSONDecoder().raw_decode


class JsonMember(NamedTuple):
    """A member of an object or an array, and its offsets in the text."""

    key: str | None
    start: int
    value_start: int
    end: int
    value: Any


def ensure_key(text: str, parents: list[str], key: str, empty_value: str) -> str:
    opening = find_opening(text, parents)
    if any(member.key == key for member in list_members(text, opening)):
        return text
    return append_member(text, opening, f'"{key}" : {empty_value}', depth=len(parents) + 1)


def prune_key(text: str, parents: list[str], key: str) -> str:
    """Remove a key if we added it and it holds nothing now."""
    opening = find_opening(text, parents)
    member = find_member(text, opening, key)
    is_our_key = text[member.start : member.value_start].endswith('" : ')
    if is_our_key and not member.value:
        return remove_member(text, opening, member)
    return text


def find_opening(text: str, keys: list[str]) -> int:
    """Return the offset of the bracket that opens the value which these keys lead to."""
    opening = text.index("{")
    for key in keys:
        opening = find_member(text, opening, key).value_start
    return opening


def find_member(text: str, opening: int, key: str) -> JsonMember:
    """Return the last member with this key, which is the one that a parser keeps."""
    by_key = {member.key: member for member in list_members(text, opening)}
    return by_key[key]


def list_members(text: str, opening: int) -> list[JsonMember]:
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


def append_member(text: str, opening: int, new: str, depth: int) -> str:
    eol = "\r\n" if "\r\n" in text else "\n"
    line = f"{eol}{'':{2 * depth}}{new}"
    members = list_members(text, opening)
    if not members:
        return text[: opening + 1] + line + text[opening + 1 :]
    end = members[-1].end
    return f"{text[:end]},{line}{text[end:]}"


def replace_member(text: str, member: JsonMember, new: str) -> str:
    return text[: member.start] + new + text[member.end :]


def remove_member(text: str, opening: int, member: JsonMember) -> str:
    """Cut a member out, with the comma before it or, for the first, the one after it."""
    members = list_members(text, opening)
    position = members.index(member)
    if position > 0:
        return text[: members[position - 1].end] + text[member.end :]
    if len(members) > 1:
        return text[: member.start] + text[members[1].start :]
    return text[: opening + 1] + text[member.end :]
