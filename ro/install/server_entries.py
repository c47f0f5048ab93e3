"""How one MCP server is put into a host's settings and taken out again. See `entries`."""

import json
import stat
from pathlib import Path
from typing import Any

from ro import paths
from ro.disk import MISSING, PathState
from ro.install import block, server_file
from ro.install.conflict import InstallConflict


def put_server(
    kind: str, name: str, path: Path, state: PathState, settings: bytes, digests: frozenset[str]
) -> PathState:
    if state == MISSING:
        state = PathState("file", server_file.SYNTAXES[kind].new_file)
    present = find_server(kind, name, path, state, digests)
    if present == settings:
        return state
    _require_unedited(name, path, present, digests)
    return _edit(kind, name, path, state, json.loads(settings), digests)


def remove_server(
    kind: str, name: str, path: Path, state: PathState, digests: frozenset[str]
) -> PathState:
    present = find_server(kind, name, path, state, digests)
    if not present:
        return state
    _require_unedited(name, path, present, digests)
    rest = _edit(kind, name, path, state, None, digests)
    if rest.data == server_file.SYNTAXES[kind].new_file:
        return MISSING
    return rest


def find_server(
    kind: str, name: str, path: Path, state: PathState, digests: frozenset[str] = frozenset()
) -> bytes:
    """Return the settings that the file has for this server, or b"" if it has none."""
    if state == MISSING:
        return b""
    try:
        servers = server_file.read_servers(kind, state.data)
    except ValueError as error:
        raise _cannot_edit(name, path, str(error), digests) from error
    return server_file.encode_server(servers[name]) if name in servers else b""


def _require_unedited(name: str, path: Path, present: bytes, digests: frozenset[str]) -> None:
    if present and block.digest(present) not in digests:
        raise InstallConflict(
            f"The MCP server `{name}` in {paths.short(path)} was edited, so it stays as it is.",
            "Make such edits in the original, delete this one and run the command again.",
            still_ours=True,
        )


def _edit(
    kind: str,
    name: str,
    path: Path,
    state: PathState,
    settings: dict[str, Any] | None,
    digests: frozenset[str],
) -> PathState:
    if path.exists() and not path.stat().st_mode & stat.S_IWUSR:
        raise _cannot_edit(name, path, "it is read-only", digests)
    try:
        return PathState("file", server_file.set_server(kind, state.data, name, settings))
    except ValueError as error:
        raise _cannot_edit(name, path, str(error), digests) from error


def _cannot_edit(name: str, path: Path, cause: str, digests: frozenset[str]) -> InstallConflict:
    return InstallConflict(
        f"{paths.short(path)} cannot be edited for the MCP server `{name}`: {cause}.",
        "Mend it and run the command again.",
        still_ours=bool(digests),
    )
