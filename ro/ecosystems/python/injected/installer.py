"""Installs packages into a copy's overlay environment, and nowhere else.

installer pip FOLDER LINE...          these lines of a requirements file in FOLDER
installer uv|poetry FOLDER OPTION...  what the project there lacks, with these extras and groups
installer from-cache                  a new environment, from what the user's uv has cached
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from . import installed, uv_cache

OVERLAY_MARK = "ro-original"
# What tells an installer which package this is, and where it came from.
_DESCRIPTION_FILES = ("METADATA", "WHEEL", "INSTALLER", "direct_url.json")


def main(tool: str, folder: str = "", *arguments: str) -> int:
    if tool == "from-cache":
        return _run_uv_offline(["sync"])
    if not Path(sys.prefix, OVERLAY_MARK).exists():
        python = _create_overlay(Path(".venv").absolute())
        return subprocess.call([python, "-m", f"{__package__}.installer", *sys.argv[1:]])
    os.chdir(folder)
    os.environ.update(VIRTUAL_ENV=sys.prefix, UV_PROJECT_ENVIRONMENT=sys.prefix, PIP_USER="0")
    for name in ("PIP_TARGET", "PIP_PREFIX", "UV_SYSTEM_PYTHON", "UV_PYTHON"):
        os.environ.pop(name, None)
    install = {"pip": _install_lines, "uv": _sync_with_uv, "poetry": _install_with_poetry}[tool]
    with _show_users_packages():
        return install(list(arguments))


def _create_overlay(overlay: Path) -> str:
    """Make an environment that reads this Python's packages, and return its Python."""
    python = overlay / "bin/python"
    if not (overlay / OVERLAY_MARK).exists():
        if os.path.lexists(overlay):
            sys.exit("Cannot install: the project has a .venv that is not its environment.")
        subprocess.check_call([sys.executable, "-m", "venv", "--without-pip", str(overlay)])
        (overlay / OVERLAY_MARK).write_bytes(os.fsencode(os.path.realpath(sys.prefix)))
        folders = [path for path in sys.path if path.endswith("-packages")]
        line = f"import site; list(map(site.addsitedir, {folders!a}))\n"
        next(overlay.glob("lib/*/site-packages")).joinpath("zz-ro.pth").write_text(line)
    return str(python)


@contextmanager
def _show_users_packages() -> Iterator[None]:
    """List the user's packages in the overlay, where alone uv looks, as if they had no files.

    What is there is then not fetched again, and an upgrade has nothing of the user's to remove.
    """
    packages = next(Path(sys.prefix).glob("lib/*/site-packages"))
    names = set()
    marks = []
    for info in map(Path, installed.list_installed()):
        name = info.name.partition("-")[0].lower()
        if name not in names and info.parent != packages:
            marks.append(_describe(info, packages / info.name))
        names.add(name)
    try:
        yield
    finally:
        for mark in filter(Path.exists, marks):
            shutil.rmtree(mark.parent)


def _describe(info: Path, description: Path) -> Path:
    """Return a file that exists until an installer replaces the description."""
    description.mkdir()
    for name in _DESCRIPTION_FILES:
        with suppress(FileNotFoundError):
            shutil.copyfile(info / name, description / name)
    mark = description / OVERLAY_MARK
    mark.touch()
    names = [*os.listdir(description), "RECORD"]
    (description / "RECORD").write_text("".join(f"{info.name}/{name},,\n" for name in names))
    return mark


def _install_lines(lines: list[str]) -> int:
    # It lies beside the project's file, from which the paths in it start.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=".", suffix=".txt") as file:
        file.write("\n".join(lines) + "\n")
        file.flush()
        if os.path.basename(os.getcwd()) == "requirements":
            os.chdir("..")
        if not find_spec("pip"):
            if shutil.which("uv"):
                return _run_uv(["pip", "install", "-r", file.name], " ".join(lines))
            subprocess.call([sys.executable, "-m", "ensurepip"])
        options = ["--no-cache-dir", "--disable-pip-version-check", "--no-input", "--retries=1"]
        return subprocess.call([sys.executable, "-m", "pip", "install", *options, "-r", file.name])


def _sync_with_uv(options: list[str]) -> int:
    return _run_uv(["sync", "--inexact", "--all-packages", *options])


def _run_uv(arguments: list[str], lines: str = "") -> int:
    argv = [*arguments, "--python", sys.executable]
    return _run_uv_offline(argv, lines) and subprocess.call(["uv", *argv])


def _run_uv_offline(arguments: list[str], lines: str = "") -> int:
    """Run uv on what the user's cache has for this project, and for these requirements."""
    manifests = filter(Path.is_file, (Path("uv.lock"), *Path().glob("**/pyproject.toml")))
    text = " ".join([lines, *(path.read_text("utf-8", "replace") for path in manifests)])
    with tempfile.TemporaryDirectory() as cache:
        if "RO_USERS_UV_CACHE" in os.environ:
            uv_cache.link_packages(Path(os.environ["RO_USERS_UV_CACHE"]), Path(cache), text)
        options = ["--offline", "--cache-dir", cache, "--link-mode=copy"]
        return subprocess.call(["uv", *arguments, *options], stderr=subprocess.DEVNULL)


def _install_with_poetry(options: list[str]) -> int:
    spelt = [
        each.replace("--extra=", "--extras=").replace("--group=", "--with=") for each in options
    ]
    install = ["poetry", "install", "--no-interaction", "--no-root", *spelt]
    if subprocess.call(install, stderr=subprocess.DEVNULL) == 0:
        return 0
    return subprocess.call(["poetry", "lock", "--no-interaction"]) or subprocess.call(install)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
