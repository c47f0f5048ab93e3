"""The hosts, each described by a layout file in installers/, and their folders on this machine."""

import os
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ro import paths
from ro.errors import RoError


class Layout(NamedTuple):
    title: str
    home_variable: str
    default_home: str
    instructions: str  # the file that it always loads
    agent_format: str  # "markdown" or "toml"
    settings: str
    plugins_key: str  # the key in `settings` that lists the plugins from its marketplaces
    hooks_file: str = (
        ""  # where hooks go, if it loads none from a plugin that is linked among its skills
    )
    hidden_by: str = ""  # a file that it loads in place of `instructions`
    follows_imports: bool = False  # whether `@path` in the instructions loads that file
    system_link: str = ""
    agent_table: str = ""  # a TOML file whose `agents` table can also define agents
    skill_search: Sequence[
        str
    ] = ()  # folders that it searches at any depth, going by each skill's declared name
    shows_skill_descriptions: bool = True


class Home(NamedTuple):
    """One folder of one host. A user can have several, such as one for work."""

    host: str
    folder: Path

    @property
    def layout(self) -> Layout:
        return layouts()[self.host]

    @property
    def instructions(self) -> Path:
        return self.folder / self.layout.instructions


@cache
def layouts() -> dict[str, Layout]:
    found = sorted((paths.shipped() / "installers").glob("*.toml"))
    return {file.stem: Layout(**tomllib.loads(file.read_text(encoding="utf-8"))) for file in found}


def home(host: str) -> Home:
    if host not in layouts():
        raise RoError(f"No host `{host}`. Choose from: {', '.join(layouts())}.")
    layout = layouts()[host]
    folder = os.environ.get(layout.home_variable) or os.path.expanduser(layout.default_home)
    return Home(host, Path(os.path.abspath(folder)))


def present() -> list[Home]:
    return [home(host) for host in layouts() if is_present(host)]


def is_present(host: str) -> bool:
    return home(host).folder.is_dir() or has_cli(host)


def has_cli(host: str) -> bool:
    from ro.config.layers import Config
    from ro.providers import registry

    return registry.locate(host, Config(paths.config_dir())) is not None


def how_to_get() -> str:
    from ro.providers import registry

    return " or ".join(f"`{registry.load(host).INSTALL}`" for host in layouts())


def system() -> Path:
    """The rendered content that the hosts link to. It outlives both the checkout and the package."""
    return Path(os.path.realpath(paths.data_dir() / "system"))
