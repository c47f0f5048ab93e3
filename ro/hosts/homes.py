"""The hosts' home folders on this machine, and which hosts are present."""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from ro import files, hosts, paths
from ro.errors import RoError
from ro.hosts.base import Host
from ro.hosts.checks import BROKEN, Check


class HostHome(NamedTuple):
    """One home folder of one host. A user can have several, such as one for work."""

    host: Host
    folder: Path

    @property
    def instructions(self) -> Path:
        return self.folder / self.host.instructions


def current_home(host: Host) -> HostHome:
    """Return the home that the host would use in this environment."""
    return HostHome(host, Path(os.path.abspath(host.home())))


def all_homes() -> list[HostHome]:
    """Return every host's current home, in the order of their names."""
    return [current_home(host) for host in sorted(hosts.HOSTS, key=lambda host: host.name)]


def named_home(name: str) -> HostHome:
    """Return the current home of the host that the user named."""
    host = hosts.find_host(name)
    if not host:
        names = ", ".join(home.host.name for home in all_homes())
        raise RoError(f"No host `{name}`. Choose from: {names}.")
    return current_home(host)


def present_homes() -> list[HostHome]:
    return [home for home in all_homes() if is_present(home.host)]


def is_present(host: Host) -> bool:
    """Whether this machine has the host's home folder or its program."""
    return current_home(host).folder.is_dir() or _has_program(host)


def has_any_program() -> bool:
    """Whether any host's program is installed. installers/install.sh calls this."""
    return any(map(_has_program, hosts.HOSTS))


def install_commands() -> str:
    """Return the commands that get a host, as part of a sentence."""
    commands = [_install_command(home.host) for home in all_homes()]
    return " or ".join(f"`{command}`" for command in commands if command)


def check_overrides(homes: list[HostHome]) -> list[Check]:
    """Find the homes in which another file is loaded in place of the instructions."""
    checks = []
    for home in homes:
        host = home.host
        if not host.instructions_override:
            continue
        override = home.folder / host.instructions_override
        if override.is_file() and files.read_text(override).strip():
            detail = (
                f"{paths.short(override)} hides {host.instructions}, so ro's rules are not loaded."
            )
            fix = f"Move its text into {home.instructions} and delete it."
            checks.append(Check(BROKEN, f"{host.name} rules", detail, fix))
    return checks


def _has_program(host: Host) -> bool:
    # Imported late, as in `_install_command`: an install into folders that exist needs neither.
    from ro.config.layers import Config
    from ro.providers import registry, specs

    if host.provider not in specs.BY_NAME:
        return shutil.which(host.name) is not None
    return registry.find_binary(host.provider, Config(paths.config_dir())) is not None


def _install_command(host: Host) -> str:
    from ro.providers import specs

    spec = specs.BY_NAME.get(host.provider)
    return spec.install_hint if spec else host.install_command
