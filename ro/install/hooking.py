"""Checks on whether each host will really call the gate's hooks."""

import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ro import files, paths
from ro.config.layers import Config
from ro.install import chat_plugin, hook_file, hosts
from ro.install.check import BROKEN, FINE, WARNING, Check
from ro.install.hosts import Home
from ro.process.child import Child
from ro.providers import registry
from ro.review.gate import switch

CODEX_SECONDS = 8
_INSTALL = "Run `ro install`."


def of_hosts(root: Path) -> list[Check]:
    found = [_of_host(home, root) for home in hosts.present()]
    return found or [Check(WARNING, "gate", "There is no host to call it.", f"Get one with {hosts.how_to_get()}.")]


def for_doctor(root: Path) -> Iterator[Check]:
    if switch.lookup(str(root))[0]:
        yield from of_hosts(root)
    for home in hosts.present():
        has_link = os.path.isdir(home.folder / "skills" / chat_plugin.NAME / "hooks")
        if has_link and home.layout.hooks_file and chat_plugin.from_marketplace(home):
            detail = "It has ro's commands twice, from its marketplace too, and so loads neither."
            yield Check(BROKEN, f"{home.host} commands", detail, _INSTALL)


def _of_host(home: Home, root: Path) -> Check:
    name = f"{home.host} gate"
    is_linked = (home.folder / "skills" / chat_plugin.NAME / "hooks" / hook_file.SCRIPT).is_file()
    if not (is_linked or chat_plugin.from_marketplace(home)):
        return Check(WARNING, name, "ro's hooks are not installed.", _INSTALL)
    if not chat_plugin.reaches_us():
        return Check(WARNING, name, "Its hooks call another ro, or read another state folder.", _INSTALL)
    problem = _in_codex(root) if home.host == "codex" else _in_claude(home, root)
    return Check(WARNING, name, *problem) if problem else Check(FINE, name, "Its hooks are in force.")


def _in_claude(home: Home, root: Path) -> tuple[str, str] | None:
    for file in (root / ".claude/settings.local.json", root / ".claude/settings.json", home.folder / "settings.json"):
        try:
            is_off = files.read_settings(file)["disableAllHooks"]
        except (ValueError, LookupError, TypeError):
            continue
        if is_off is not None:
            return (f"{paths.short(file)} turns all hooks off.", "Remove `disableAllHooks`.") if is_off else None
    return None


def _in_codex(root: Path) -> tuple[str, str] | None:
    trusting = "Open Codex, type /hooks, and trust ro's hooks."
    if (listed := _codex_hooks(root)) is None:
        return "Codex did not say whether it trusts ro's hooks. It skips those that it does not.", trusting
    own = [hook for hook in listed if hook_file.SCRIPT in str(hook.get("command"))]
    if not own:
        return "Codex does not load ro's hooks.", f"{_INSTALL} Check that its `hooks` feature is not turned off."
    active = [hook for hook in own if hook.get("enabled") and hook.get("trustStatus") in ("trusted", "managed")]
    if {hook["eventName"] for hook in active} != {hook["eventName"] for hook in own}:
        return "Codex skips ro's hooks until you trust them.", trusting
    return None


def _codex_hooks(root: Path) -> list[dict[str, Any]] | None:
    """As Codex itself lists them, since how it hashes a trusted hook is its own affair."""
    if not (binary := registry.locate("codex", Config(root))):
        return None
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "ro", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(paths.state_dir("cache"))]}},
    )
    # It exits without an answer once its input ends, so that is held open. The blank line ends our wait if it fails.
    argv = ["/bin/sh", "-c", f'(cat; sleep {CODEX_SECONDS}) | ("$0" app-server; echo)', str(binary)]
    deadline, output = time.monotonic() + CODEX_SECONDS, b""
    with Child(argv, paths.state_dir("cache")) as child:
        for chunk in child.chunks("".join(f"{json.dumps(request)}\n" for request in requests).encode()):
            *lines, output = (output + chunk).split(b"\n")
            for line in lines:
                try:
                    if (reply := json.loads(line)).get("id") == 2:
                        return list(reply["result"]["data"][0]["hooks"])
                except (ValueError, LookupError, TypeError, AttributeError):
                    return None
            if time.monotonic() > deadline:
                break
    return None
