"""A world in which installers/install.sh can run, offline."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.support.world import REPO, TOOLS

CONTENT = ("agents", "skills", "rules", "contexts", "memory", "plugins", "installers")
SOURCES = ("ro", *CONTENT, "pyproject.toml", "README.md")


@pytest.fixture
def checkout(world):
    """A copy of the source, on a machine that has no ro yet."""
    folder = world.base / "a checkout"
    folder.mkdir()
    for name in SOURCES:
        if (REPO / name).is_dir():
            shutil.copytree(
                REPO / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(REPO / name, folder)
    for name in ("ro", "ro-claude"):
        (world.bin / name).unlink()
    wheels = str((TOOLS / "wheels").resolve())
    world.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "PIP_CONFIG_FILE": "/dev/null"}
    world.env |= {"UV_CONFIG_FILE": str(world.write(world.base / "uv.toml", "no-index = true\n"))}
    world.env |= {
        "UV_FIND_LINKS": wheels,
        "UV_PYTHON": sys._base_executable,
        "UV_PYTHON_DOWNLOADS": "never",
    }
    world.env |= {"PIPX_DISABLE_SHARED_LIBS_AUTO_UPGRADE": "1", "PIPX_DEFAULT_BACKEND": "pip"}
    return folder


def use(world, route):
    if route != "venv":
        world.link(route, Path(sys.executable).with_name(route))


def make_repository(world, checkout):
    """Commit the checkout in a folder of its own, from which a git URL can install it."""
    repository = checkout.rename(world.base / "repository")
    world.git("init", "--quiet", cwd=repository)
    world.git("add", "--all", cwd=repository)
    world.git("commit", "--quiet", "--message", "ro", cwd=repository)
    return repository
