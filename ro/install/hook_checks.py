"""Checks on whether each host will really call the gate's hooks, for `ro doctor` and `ro gate`."""

import os
from pathlib import Path

from ro.hosts import homes
from ro.hosts.base import HOOK_SCRIPT
from ro.hosts.checks import BROKEN, FINE, RUN_INSTALL, WARNING, Check
from ro.hosts.homes import HostHome
from ro.install import chat_plugin


def check_hooks(root: Path) -> list[Check]:
    """Return a check for each host that is present, or a warning that there is none."""
    present = homes.present_homes()
    if not present:
        fix = f"Get one with {homes.install_commands()}."
        return [Check(WARNING, "gate", "There is no host to call it.", fix)]
    return [_check_home(home, root) for home in present]


def check_duplicate_plugin() -> list[Check]:
    """Find the hosts that have ro's plugin both linked and from their marketplace."""
    checks = []
    for home in homes.present_homes():
        is_linked = os.path.isdir(chat_plugin.link_in(home) / "hooks")
        if is_linked and home.host.hooks_file and chat_plugin.is_from_marketplace(home):
            detail = "It has ro's commands twice, from its marketplace too, and so loads neither."
            checks.append(Check(BROKEN, f"{home.host.name} commands", detail, RUN_INSTALL))
    return checks


def _check_home(home: HostHome, root: Path) -> Check:
    name = f"{home.host.name} gate"
    is_linked = (chat_plugin.link_in(home) / "hooks" / HOOK_SCRIPT).is_file()
    if not is_linked and not chat_plugin.is_from_marketplace(home):
        return Check(WARNING, name, "ro's hooks are not installed.", RUN_INSTALL)
    if not chat_plugin.hooks_reach_us():
        detail = "Its hooks call another ro, or read another state folder."
        return Check(WARNING, name, detail, RUN_INSTALL)
    if fault := home.host.find_hook_fault(root):
        return Check(WARNING, name, fault.problem, fault.fix)
    return Check(FINE, name, "Its hooks are in force.")
