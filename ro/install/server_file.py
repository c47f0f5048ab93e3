"""One MCP server inside a host's settings file. Every other byte stays as it is.

Each edit is parsed again, and refused with a ValueError unless it changed that server alone.
"""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any, NamedTuple

from ro.hosts.base import quote_string
from ro.install import json_text

_JSON_TABLE = "mcpServers"
_TOML_TABLE = "mcp_servers"


class ServerSyntax(NamedTuple):
    table: str  # the key that has the servers by name
    new_file: bytes  # what we start a file with, by which we know to delete it again
    parse: Callable[[str], Any]
    add: Callable[[str, str, dict[str, Any]], str]
    remove: Callable[[str, str], str]
    approvals: str = ""  # the key under which the host saves "always allow" in a server's settings


def encode_server(settings: object) -> bytes:
    """Return a server's settings in a form that stays the same when a host rewrites its file."""
    return json.dumps(settings, sort_keys=True, default=str).encode()


def read_servers(kind: str, data: bytes) -> dict[str, Any]:
    """Return each server's settings by name, less the approvals, which are no edit of them."""
    syntax = SYNTAXES[kind]
    servers, _ = _split(syntax, data)
    for settings in servers.values():
        if isinstance(settings, dict):
            settings.pop(syntax.approvals, None)
    return servers


def set_server(kind: str, data: bytes, name: str, settings: dict[str, Any] | None) -> bytes:
    """Return `data` with these settings for the server, or without the server if they are None."""
    syntax = SYNTAXES[kind]
    servers, others = _split(syntax, data)
    text = data.decode()
    former = servers.pop(name, None)
    if former is not None:
        text = syntax.remove(text, name)
    if settings is not None:
        if isinstance(former, dict) and syntax.approvals in former:
            settings = {**settings, syntax.approvals: former[syntax.approvals]}
        text = syntax.add(text, name, settings)
        servers[name] = settings
    try:
        edited = text.encode()
        is_exact = encode_server(_split(syntax, edited)) == encode_server((servers, others))
    except ValueError:
        is_exact = False
    if not is_exact:
        raise ValueError(f"its `{syntax.table}` is in a form that ro cannot edit")
    return edited


def _split(syntax: ServerSyntax, data: bytes) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the servers, and all else."""
    document = syntax.parse(data.decode("utf-8-sig"))
    servers = document.pop(syntax.table, {}) if isinstance(document, dict) else None
    if not isinstance(servers, dict):
        raise ValueError(f"its `{syntax.table}` is not a table of servers")
    return servers, document


def _add_json(text: str, name: str, settings: dict[str, Any]) -> str:
    text = json_text.ensure_key(text, [], _JSON_TABLE, "{}")
    opening = json_text.find_opening(text, [_JSON_TABLE])
    member = f"{json.dumps(name)}: {json.dumps(settings)}"
    return json_text.append_member(text, opening, member, depth=2)


def _remove_json(text: str, name: str) -> str:
    opening = json_text.find_opening(text, [_JSON_TABLE])
    text = json_text.remove_member(text, opening, json_text.find_member(text, opening, name))
    return json_text.prune_key(text, [], _JSON_TABLE)


def _add_toml(text: str, name: str, settings: dict[str, Any]) -> str:
    if start := _find_inline_table(text):
        return _add_inline(text, start, name, settings)
    eol = "\r\n" if "\r\n" in text else "\n"
    lines = ["", f"[{_TOML_TABLE}.{name}]"]
    lines += [f"{key} = {_toml_value(value)}" for key, value in settings.items()]
    place = _find_toml_place(text)
    before, after = text[:place], text[place:]
    if before.endswith("\n") or not before:
        return before + eol.join(lines) + eol + after
    return text + eol + eol.join(lines)  # it goes on having no final line end


def _find_inline_table(text: str) -> int | None:
    """Return the offset after the opening brace of `mcp_servers = {...}`, if the file has that."""
    for found in re.finditer(rf"""{_TOML_TABLE}["']?[ \t]*=[ \t]*\{{""", text):
        document = _parse_toml(text[: found.end()] + "}")
        if document and document.get(_TOML_TABLE) == {}:
            return found.end()
    return None


def _add_inline(text: str, start: int, name: str, settings: dict[str, Any]) -> str:
    """Make the server the inline table's first. tomlkit would not give the user's spaces back."""
    rest = text[start:]
    comma = "" if rest.lstrip().startswith("}") else ","
    return f"{text[:start]} {name} = {_toml_value(settings)}{comma}{rest}"


def _remove_inline(text: str, start: int, name: str) -> str:
    """Cut the server out, with the comma before it or, for the first, the one after it."""

    def is_between_servers(offset: int) -> bool:
        return _parse_toml(text[:offset] + "}") is not None

    key = re.compile(rf"""(?:(?<=\{{)|,)[ \t]*(["']?){re.escape(name)}\1[ \t]*=""")
    for found in key.finditer(text, start):
        if not is_between_servers(found.start()):
            continue
        for brace in re.compile("}").finditer(text, found.end()):
            if is_between_servers(brace.end()):
                rest = text[brace.end() :]
                if found.start() == start:
                    rest = re.sub(r"^[ \t]*,", "", rest)
                return text[: found.start()] + rest
    return text


def _parse_toml(text: str) -> dict[str, Any] | None:
    """Parse the start of a file. None means that it was cut inside a string, a list or a table."""
    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except ValueError:
        return None


def _find_toml_place(text: str) -> int:
    """Return the offset for a new table: the end, unless a comment is there.

    `codex mcp remove` deletes the comments above a table, and a setting that is commented out
    below it would join it later. So the place is one with no comment on either side, if any.
    """
    if text.rstrip().rpartition("\n")[2].lstrip().startswith("#"):
        for line in re.finditer(r"(?m)^[ \t]*+[^#\s\ufeff].*\n(?=\s*+\[)", text):
            if _parse_toml(text[: line.end()]) is not None:
                return line.end()
    return len(text)


def _toml_value(value: object) -> str:
    if isinstance(value, dict):
        pairs = [f"{quote_string(key)} = {_toml_value(each)}" for key, each in value.items()]
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml_value, value))}]"
    if isinstance(value, str):
        return quote_string(value)
    return json.dumps(value, default=str)


def _remove_toml(text: str, name: str) -> str:
    """Cut out the server's tables, each with the blank line above it. Comments stay."""
    if start := _find_inline_table(text):
        return _remove_inline(text, start, name)
    our_header = re.compile(rf"""\s*\[\s*{_TOML_TABLE}\s*\.\s*(["']?){re.escape(name)}\1\s*[.\]]""")
    kept: list[str] = []
    is_ours = False
    for line in re.findall(r".*\n|.+", text):
        if line.lstrip().startswith("["):
            is_ours = bool(our_header.match(line))
            if is_ours and kept and not kept[-1].strip():
                kept.pop()
        if not is_ours or not line.strip() or line.lstrip().startswith("#"):
            kept.append(line)
    if text.endswith("\n"):
        return "".join(kept)
    return "".join(kept).removesuffix("\n").removesuffix("\r")


SYNTAXES = {
    "json_server": ServerSyntax(
        _JSON_TABLE, json_text.NEW_FILE, json.loads, _add_json, _remove_json
    ),
    "toml_server": ServerSyntax(
        _TOML_TABLE,
        b"# Started by `ro install`.\n",
        tomllib.loads,
        _add_toml,
        _remove_toml,
        approvals="tools",
    ),
}
