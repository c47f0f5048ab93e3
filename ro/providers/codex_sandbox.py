"""Trying Codex's sandbox with a command of our own: whether it starts, and whether it confines."""

import contextlib
import os
import pwd
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from ro import paths
from ro.errors import RoError
from ro.providers import codex_config, codex_permissions, probes
from ro.providers.protocol import Call, CommandSandbox, Json, Outcome, Refused

CACHE_SECONDS = 600
ESCAPED = 77
SHELLS = (
    ("zsh", "bash", "sh") if sys.platform == "darwin" else ("bash", "zsh", "sh")
)  # in Codex's order
NODE_PROGRAM = r"\b(node|npm|npx|pnpm|yarn|tsx|jest|vitest|mocha)\b"
# Its arguments are a file that must be out of reach, and the access. It needs nothing from PATH.
TRIAL = f"""
(: <"$1") 2>/dev/null && exit {ESCAPED}
if [ "$2" = read ] && (: >.ro-trial) 2>/dev/null; then /bin/rm .ro-trial; exit {ESCAPED}; fi
[ -r . ]
"""


def command(binary: Path, settings: Json, argv: Sequence[str]) -> list[str]:
    """A command line that runs `argv` in Codex's sandbox."""
    return [str(binary), "sandbox", *codex_config.overrides(settings), "--", *argv]


def fault(binary: Path, folder: Path, settings: Json, fresh: bool) -> str:
    """Why no command can start in this folder, or "". Unless `fresh`, a recent success there counts."""
    argv = command(binary, settings, [_shell(), "-c", ":"])
    key = _key(binary, folder, argv)
    if not fresh and probes.recall(key):
        return ""
    found = probes.sandbox_fault(probes.run(argv, folder))
    probes.remember(key, not found, CACHE_SECONDS)
    return found


def confines(binary: Path, folder: Path, settings: Json, access: str) -> bool:
    """Whether a command cannot read our state folder, nor write under `read`. Refuses if none can start."""
    canary = paths.state_dir("cache") / "canary"
    canary.touch()
    argv = command(binary, settings, [_shell(), "-c", TRIAL, "sh", str(canary), access])
    key = _key(binary, folder, argv)
    if probes.recall(key):
        return True
    trial = probes.run(argv, folder)
    if trial.code == ESCAPED:
        return False
    if found := probes.sandbox_fault(trial):
        raise Refused(Outcome.SANDBOX, found)
    probes.remember(key, True, CACHE_SECONDS)
    return True


def own_programs(binary: Path) -> list[Path]:
    """What Codex starts inside the sandbox: the shell, and its own program. Behind a shim only it knows that."""
    folder = paths.state_dir("cache")
    argv = command(
        binary,
        {"sandbox_mode": "read-only"},
        ["/bin/sh", "-c", 'readlink "$(command -v apply_patch)"'],
    )
    key = _key(binary, folder, argv)
    if not (found := probes.recall(key)):
        last_line = probes.run(argv, folder).output.strip().rpartition("\n")[2]
        found = last_line if last_line.startswith("/") else str(binary)
        probes.remember(key, found, CACHE_SECONDS)
    program = Path(found).resolve()
    package = program.parent.parent
    programs = [package if (package / "codex-package.json").exists() else program]
    shell_folder = Path(_shell()).parent
    return programs if paths.holds_home(shell_folder.resolve()) else [*programs, shell_folder]


def lend_for_tests(
    binary: Path, root: Path, test_command: str, has_network: bool
) -> list[CommandSandbox]:
    """The forms of Codex's sandbox that may work for this test command, the tightest first."""
    with_network = build_prefix(binary, root, "network")
    if has_network:
        return [CommandSandbox(with_network, "Codex's sandbox and the network")]
    closed = CommandSandbox(
        build_prefix(binary, root, "write"), "Codex's sandbox and no network", has_network=False
    )
    if sys.platform == "linux" and re.search(NODE_PROGRAM, test_command):
        # Codex's filter on sockets also cuts Node off from its own child processes, and so loses
        # their results. An empty network namespace does not.
        unshare = ["/usr/bin/env", "unshare", "--map-current-user", "--net"]
        return [closed._replace(prefix=unshare + with_network), closed]
    return [closed]


def build_prefix(binary: Path, root: Path, access: str) -> list[str]:
    """The start of a command line that runs as an agent's would in a copy of the project."""
    call = Call("", paths.state_dir("copies"), access=access, project=root, is_access_chosen=True)
    try:
        permissions = codex_permissions.for_task(codex_config.effective(binary), call)
    except Refused as refusal:
        raise RoError(str(refusal)) from refusal
    return command(binary, permissions, [])


def _shell() -> str:
    """The shell that Codex runs commands in: the user's if it knows that kind, else one from PATH."""
    with contextlib.suppress(KeyError):
        own = pwd.getpwuid(os.getuid()).pw_shell
        if os.path.basename(own) in SHELLS and os.path.exists(own):
            return own
    return next(filter(None, map(shutil.which, SHELLS)), "/bin/sh")


def _key(binary: Path, folder: Path, argv: list[str]) -> str:
    return (
        f"{folder} {argv} {codex_config.stamp(binary)} {probes.stamp(shutil.which('bwrap') or '')}"
    )
