"""Our hooks inside a JSON file of the user's. Every other byte stays as it is.

The file has the shape `{"hooks": {EVENT: [GROUP, ...]}}`, and we have one group under each event.
"""

import json
from typing import Any

from ro.hosts.base import HOOK_SCRIPT
from ro.install import json_text

# Codex trusts a hook by its position, so this keeps the place of ours if the user's come after it.
PLACEHOLDER = '{"hooks": []}'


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
        text = json_text.ensure_key(text, [], "hooks", "{}")
        text = json_text.ensure_key(text, ["hooks"], event, "[]")
        opening = json_text.find_opening(text, ["hooks", event])
        members = json_text.list_members(text, opening)
        old = next((member for member in members if _is_ours(member.value)), None)
        if not old:
            text = json_text.append_member(text, opening, json.dumps(group), depth=3)
        elif old.value != group:
            text = json_text.replace_member(text, old, json.dumps(group))
    return _remove_groups(text, keep=list(groups)).encode()


def remove_hooks(data: bytes) -> bytes:
    """Return `data` without our groups, and without the keys that we added for them."""
    return _remove_groups(data.decode(), keep=[]).encode()


def _remove_groups(text: str, keep: list[str]) -> str:
    ours = json.loads(find_hooks(text.encode()) or "{}")
    for event in ours.keys() - keep:
        opening = json_text.find_opening(text, ["hooks", event])
        *earlier, last = json_text.list_members(text, opening)
        if _is_ours(last.value):
            text = json_text.remove_member(text, opening, last)
        for member in reversed(earlier):  # from the end, so that the other offsets stay true
            if _is_ours(member.value):
                text = json_text.replace_member(text, member, PLACEHOLDER)
        text = json_text.prune_key(text, ["hooks"], event)
        text = json_text.prune_key(text, [], "hooks")
    return text


def _is_ours(group: object) -> bool:
    return f"/hooks/{HOOK_SCRIPT}" in json.dumps(group)
