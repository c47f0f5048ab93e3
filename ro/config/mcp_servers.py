"""MCP servers as ro's config writes them, which is also how Claude Code does.

No message here holds a value, since any of them may be a secret.
"""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

# `${NAME}` or `${NAME:-default}`
REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")

_KEYS = {"stdio": ("command", "args", "env"), "http": ("url", "headers")}


class McpServer(NamedTuple):
    """A program to start or an address to call. Its values can hold references to variables."""

    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = {}
    url: str = ""
    headers: Mapping[str, str] = {}

    def __repr__(self) -> str:
        return "McpServer(...)"


def parse_server(entry: object) -> McpServer:
    """Parse one server's settings. Raises ValueError, naming the cause."""
    if not isinstance(entry, dict):
        raise ValueError("it needs a `command` or a `url`")
    transport = str(entry.get("type") or ("http" if "url" in entry else "stdio"))
    if transport == "streamable-http":
        transport = "http"
    if transport not in _KEYS:
        raise ValueError(f"its transport is `{transport[:20]}`, and only stdio and HTTP carry over")
    keys = _KEYS[transport]
    refuse_other_keys(entry, {"type", *keys})
    if not entry.get(keys[0]):
        raise ValueError(f"it needs a `{keys[0]}`")
    args = entry.get("args") or []
    if not isinstance(args, list):
        raise ValueError("its `args` must be a list")
    return McpServer(
        command=_parse_text("command", entry.get("command", "")),
        args=tuple(_parse_text("args", arg) for arg in args),
        env=parse_table(entry, "env"),
        url=_parse_text("url", entry.get("url", "")),
        headers=parse_table(entry, "headers"),
    )


def refuse_other_keys(entry: dict[Any, Any], known: set[str]) -> None:
    others = [f"`{key}`" for key in entry if key not in known]
    if others:
        raise ValueError(f"it sets {', '.join(others)}, which cannot be carried over")


def parse_table(entry: dict[Any, Any], key: str) -> dict[str, str]:
    """Parse the names and values under one key, which may be missing."""
    table = entry.get(key) or {}
    if not isinstance(table, dict):
        raise ValueError(f"its `{key}` must have names, each with a value")
    return {str(name): _parse_text(key, value) for name, value in table.items()}


def _parse_text(key: str, value: object) -> str:
    if not isinstance(value, str):
        raise ValueError(f"its `{key}` has a value that is not text; put it in quotes")
    return str(value)
