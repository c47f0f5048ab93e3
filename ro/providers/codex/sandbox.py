"""Running commands of our own in Codex's sandbox: to try it out, and for a project's tests."""

import contextlib
import os
import pwd
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from ro import paths
from ro.codec import Json
from ro.errors import RoError
from ro.providers import probes
from ro.providers.codex import configuration, profiles
from ro.providers.protocol import Call, CommandSandbox, Outcome, Refused, SandboxNeeds

CACHE_SECONDS = 600
# In Codex's order.
SHELLS = ("zsh", "bash", "sh") if sys.platform == "darwin" else ("bash", "zsh", "sh")
NODE_PROGRAM = r"\b(node|npm|npx|pnpm|yarn|tsx|jest|vitest|mocha)\b"
# Sets IFF_UP by SIOCSIFFLAGS, and runs its arguments. Not every system has `ip`.
LOOPBACK_UP = (
    "import _socket, fcntl, os, signal, sys\n"
    "fcntl.ioctl(_socket.socket(), 0x8914, b'lo'.ljust(16, b'\\0') + b'\\1'.ljust(24, b'\\0'))\n"
    "signal.signal(signal.SIGPIPE, signal.SIG_DFL)\n"
    "os.execvp(sys.argv[1], sys.argv[1:])"
)
ESCAPED = 77  # the trial's exit code if the sandbox did not hold it
# Its arguments are a file that must be out of reach, and the access. It needs nothing from PATH.
TRIAL = f"""
(: <"$1") 2>/dev/null && exit {ESCAPED}
if [ "$2" = read ] && (: >.ro-trial) 2>/dev/null; then /bin/rm .ro-trial; exit {ESCAPED}; fi
[ -r . ]
"""


def find_fault(binary: Path, folder: Path, settings: Json, fresh: bool) -> str:
    """Why no command can start in this folder, or "". Unless `fresh`, a recent success counts."""
    argv = _wrap_command(binary, settings, [_find_shell(), "-c", ":"])
    key = _cache_key(binary, folder, argv)
    if not fresh and probes.get_cached(key):
        return ""
    fault = probes.describe_sandbox_fault(probes.run(argv, folder))
    probes.set_cached(key, not fault, CACHE_SECONDS)
    return fault


def confines(binary: Path, folder: Path, settings: Json, access: str) -> bool:
    """Whether a command cannot read our state folder, nor write at `read` access.

    Refuses the call if no command can start.
    """
    canary = paths.state_dir("cache") / "canary"
    canary.touch()
    argv = _wrap_command(binary, settings, [_find_shell(), "-c", TRIAL, "sh", str(canary), access])
    key = _cache_key(binary, folder, argv)
    if probes.get_cached(key):
        return True
    trial = probes.run(argv, folder)
    if trial.code == ESCAPED:
        return False
    fault = probes.describe_sandbox_fault(trial)
    if fault:
        raise Refused(Outcome.SANDBOX, fault)
    probes.set_cached(key, True, CACHE_SECONDS)
    return True


def find_own_programs(binary: Path) -> list[Path]:
    """The paths of what Codex starts inside the sandbox: its own program, and the shell."""
    program = _find_real_program(binary)
    package = program.parent.parent
    programs = [package if (package / "codex-package.json").exists() else program]
    shell_folder = Path(_find_shell()).parent
    if not paths.contains_home(shell_folder.resolve()):
        programs.append(shell_folder)
    return programs


def _find_real_program(binary: Path) -> Path:
    """Ask Codex where its program is. If `binary` is a shim, only Codex knows."""
    folder = paths.state_dir("cache")
    show_link = ["/bin/sh", "-c", 'readlink "$(command -v apply_patch)"']
    argv = _wrap_command(binary, {"sandbox_mode": "read-only"}, show_link)
    key = _cache_key(binary, folder, argv)
    found = probes.get_cached(key)
    if not found:
        last_line = probes.run(argv, folder).output.strip().rpartition("\n")[2]
        found = last_line if last_line.startswith("/") else str(binary)
        probes.set_cached(key, found, CACHE_SECONDS)
    return Path(found).resolve()


def list_test_sandboxes(binary: Path, needs: SandboxNeeds) -> list[CommandSandbox]:
    """The forms of Codex's sandbox that may work for this test command, the tightest first."""
    with_network = _build_prefix(binary, needs, "network")
    if needs.has_network:
        return [CommandSandbox(with_network, "Codex's sandbox and the network")]
    closed = CommandSandbox(
        _build_prefix(binary, needs, "write"),
        "Codex's sandbox and no network",
        has_network=False,
        can_listen=False,
    )
    if sys.platform != "linux":
        return [closed]
    with_loopback = CommandSandbox(
        _build_namespace_prefix() + with_network,
        "Codex's sandbox and no outside network",
        has_network=False,
    )
    # Codex's filter on sockets also cuts Node off from its own child processes, and so loses their
    # results. An empty network namespace does not.
    if re.search(NODE_PROGRAM, needs.command):
        return [with_loopback, closed]
    return [closed, with_loopback]


def _build_namespace_prefix() -> list[str]:
    """The start of a command line that runs as the same user, with no network but a loopback."""
    as_root = ["/usr/bin/env", "unshare", "--map-root-user", "--net"]
    as_user = ["unshare", f"--map-user={os.getuid()}", f"--map-group={os.getgid()}"]
    return [*as_root, sys.executable, "-I", "-S", "-c", LOOPBACK_UP, *as_user]


def _build_prefix(binary: Path, needs: SandboxNeeds, access: str) -> list[str]:
    """The start of a command line that runs as an agent's would in a copy of the project."""
    call = Call(
        "",
        paths.work_dir("copies"),
        access=access,
        project=needs.root,
        writable=(needs.caches,),
        is_access_chosen=True,
    )
    try:
        config = configuration.read_effective(binary)
        permissions = profiles.build_for_task(config, call)
    except Refused as refusal:
        raise RoError(str(refusal)) from refusal
    permissions["sandbox_workspace_write.writable_roots"] = [str(needs.caches)]
    return _wrap_command(binary, permissions, [])


def _wrap_command(binary: Path, settings: Json, argv: Sequence[str]) -> list[str]:
    return [str(binary), "sandbox", *configuration.override_options(settings), "--", *argv]


def _find_shell() -> str:
    """The shell that Codex runs commands in: the user's if Codex knows it, else one from PATH."""
    with contextlib.suppress(KeyError):
        users = pwd.getpwuid(os.getuid()).pw_shell
        if os.path.basename(users) in SHELLS and os.path.exists(users):
            return users
    for name in SHELLS:
        found = shutil.which(name)
        if found:
            return found
    return "/bin/sh"


def _cache_key(binary: Path, folder: Path, argv: list[str]) -> str:
    bubblewrap = probes.stamp_files(shutil.which("bwrap") or "")
    return f"{folder} {argv} {configuration.stamp_installation(binary)} {bubblewrap}"
