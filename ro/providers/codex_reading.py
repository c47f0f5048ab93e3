"""What an isolated Codex may read. Its `read-only` sandbox stops writing alone; a permission profile does the rest."""

import os
from pathlib import Path

from ro import paths
from ro.providers.protocol import Call, Json

PROFILE = "ro-isolated"
# Where a project may lie within what Codex calls `:minimal`, as /usr/src/app does in a container.
SYSTEM_FOLDERS = ("/usr", "/etc", "/opt", "/private", "/Library", "/Applications")
# Where a user's shell and tools may be, beyond that.
PROGRAM_FOLDERS = ("/opt/homebrew", "/opt/local", "/home/linuxbrew/.linuxbrew", "/nix/store")
CREDENTIAL_FOLDERS = (".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".config/gh", ".config/gcloud")


def settings(binary: Path, call: Call) -> Json:
    """In place of `-s`, which would switch the profile off."""
    return {
        "sandbox_mode": "read-only",  # for a Codex that knows no profiles
        "default_permissions": PROFILE,
        f"permissions.{PROFILE}": {"filesystem": _filesystem(binary, call)},
        "shell_environment_policy.inherit": "core",  # the user's variables hold secrets too
    }


def _filesystem(binary: Path, call: Call) -> dict[str, str]:
    needed = [call.cwd, *call.readable]
    private = [call.project] if call.project else []
    if installation := _installation(binary):
        base = ":minimal"
        needed += [installation, binary.parent, *map(Path, PROGRAM_FOLDERS)]
        # Codex tells the model of each closed folder, so one that is out of sight anyway goes unnamed.
        in_sight = [*map(Path, SYSTEM_FOLDERS), *needed]
        private = [path for path in private if any(map(path.is_relative_to, in_sight))]
    else:
        base = ":root"
        private += [paths.state_dir("snapshots"), *(Path.home() / name for name in CREDENTIAL_FOLDERS)]
    readable, closed = ([path.resolve() for path in found if os.path.isdir(path)] for found in (needed, private))
    # Codex cannot reach a readable folder through a closed one.
    closed = [folder for folder in closed if not any(path.is_relative_to(folder) for path in readable)]
    return {base: "read"} | dict.fromkeys(map(str, readable), "read") | dict.fromkeys(map(str, closed), "deny")


def _installation(binary: Path) -> Path | None:
    """The folder with Codex's own program, which it starts again inside its sandbox. A wrapper hides where that is."""
    real = binary.resolve()
    if real.name == "codex.js":
        return next((folder for folder in reversed(real.parents) if folder.name == "node_modules"), None)
    if not real.name.startswith("codex") or not os.access(real, os.R_OK):
        return None
    with real.open("rb") as program:
        if program.read(2) == b"#!":
            return None
    package = real.parent.parent
    return package if (package / "codex-package.json").exists() else real.parent
