"""Python in a copy: the user's packages, but the copy's code."""

import os
import re
import shlex
import shutil
from pathlib import Path

from ro import files
from ro.ecosystems.python import environments, startup_hook

# A first line cannot name a program with a space in its path, as ours has on macOS. To the shell
# this starts the program, and to Python it is a string.
_SHELL_LAUNCHER = b"#!/bin/sh\n'''exec' %s%s \"$0\" \"$@\"\n' '''\n"


def create_overlay(original: Path, overlay: Path, work: Path) -> None:
    """Make a virtual environment that reads the original's packages and installs its own.

    It is empty but for its scripts.
    """
    (overlay / "bin").mkdir(parents=True)
    shutil.copy(original / "pyvenv.cfg", overlay)
    for script in original.glob("bin/*"):
        if script.is_symlink():
            (overlay / "bin" / script.name).symlink_to(os.readlink(script))
        elif script.is_file():
            _copy_script(script, original, overlay)
    if (original / "lib64").is_symlink():
        (overlay / "lib64").symlink_to("lib")
    files.write(overlay / environments.OVERLAY_MARK, os.fsencode(original.resolve()))
    for packages in original.glob("lib/*/site-packages"):
        line = startup_hook.format_overlay_line(work, packages)
        files.write(overlay / packages.relative_to(original) / "zz-ro.pth", line.encode())


def overlay_poetry_environments(root: Path, work: Path) -> set[str]:
    """Give each Poetry project a `.venv`, since its own is kept by its path. Return their paths."""
    made = set()
    for folder in environments.list_poetry_projects(work):
        from ro.ecosystems.python import poetry_venvs

        original = poetry_venvs.find(root / folder.relative_to(work))
        overlay = folder / ".venv"
        if original and not os.path.lexists(overlay):
            create_overlay(original, overlay, work)
            made.add(str(overlay.relative_to(work)))
    return made


def _copy_script(script: Path, original: Path, overlay: Path) -> None:
    data = script.read_bytes()
    if b"\0" not in data:
        for path in {original, original.resolve()}:
            data = data.replace(os.fsencode(path), os.fsencode(overlay))
        data = _quote_interpreter(data, overlay)
    files.write(overlay / "bin" / script.name, data, script.stat().st_mode & 0o777)


def _quote_interpreter(script: bytes, overlay: Path) -> bytes:
    """Start the script through the shell, if its interpreter's path needs quoting."""
    first_line = re.match(rb"#!(%s\S*)(.*)\n" % re.escape(os.fsencode(overlay)), script)
    if not first_line:
        return script
    program, arguments = first_line.groups()
    quoted = os.fsencode(shlex.quote(os.fsdecode(program)))
    if quoted == program:
        return script
    return _SHELL_LAUNCHER % (quoted, arguments) + script[first_line.end() :]
