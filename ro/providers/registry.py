"""Questions about all providers, and finding their programs. The table is in `specs`."""

import contextlib
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Protocol

from ro import trust
from ro.errors import RoError
from ro.providers import instructions, project_config, specs, working_folder
from ro.providers.project_config import ProjectConfig
from ro.providers.protocol import CommandSandbox, Refused, SandboxNeeds

HOME_FOLDERS = (".local/bin", ".npm-global/bin")
SYSTEM_PATH = "/usr/local/bin:/opt/homebrew/bin"


class BinarySettings(Protocol):
    """The part of `Config` that says where programs are. Config itself lies above this package."""

    def lookup_binary(self, name: str) -> tuple[str, str]:
        """The value of `binary.NAME`, and where it was set."""


def find_binary(name: str, config: BinarySettings) -> Path | None:
    """Find a provider's program: the configured one, else on PATH, else in the usual places."""
    configured, origin = config.lookup_binary(name)
    if not configured:
        return _search_path(name) or _search_home(name)
    found = shutil.which(os.path.expanduser(configured))
    if not found:
        raise RoError(
            f"{origin}: `{configured}` is not a program that can be run. "
            "Correct or remove the setting."
        )
    return Path(found).absolute()


def _search_path(name: str) -> Path | None:
    folders = os.get_exec_path()
    folders += [str(Path.home() / folder) for folder in HOME_FOLDERS]
    folders += os.environ.get("RO_SYSTEM_PATH", SYSTEM_PATH).split(os.pathsep)
    # A relative entry of PATH would let the current repository pick the program.
    absolute = [folder for folder in folders if os.path.isabs(folder)]
    found = shutil.which(name, path=os.pathsep.join(absolute))
    return Path(found) if found else None


def _search_home(name: str) -> Path | None:
    """The newest of the copies that installers and editors keep below the home folder."""
    copies = []
    for pattern in specs.BY_NAME[name].home_locations:
        copies += [path for path in Path.home().glob(pattern) if shutil.which(path)]
    return max(copies, key=_numbers_in, default=None)


def _numbers_in(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]


def load_project_configs(names: Iterable[str] = specs.NAMES) -> list[ProjectConfig]:
    """The readers of a project's files, for those of these providers that have one."""
    loaders = [specs.BY_NAME[name].load_project_config for name in names]
    return [load_config() for load_config in loaders if load_config]


def trust_file_sets(folder: str = "") -> list[trust.FileSet]:
    """Every provider's files that need trust, by name, from the root down to this folder."""
    file_sets = sorted(spec.trust_files for spec in specs.SPECS if spec.trust_files)
    levels = working_folder.list_levels(folder)
    return [file_set.below(level) for level in levels for file_set in file_sets]


def find_escaping_instructions(root: Path) -> list[str]:
    """The instruction files that are links out of the project, which providers would follow."""
    names = dict.fromkeys(name for spec in specs.SPECS for name in spec.instruction_files)
    in_reach = instructions.list_down_to(working_folder.find(root), names)
    return instructions.find_escaping(root, in_reach)


def all_agents_have_sandbox() -> bool:
    """Whether every agent sandboxes its commands here, so that the test command needs no trust."""
    return all(reader.has_sandbox() for reader in load_project_configs(specs.AGENTS))


def borrow_sandboxes(config: BinarySettings, needs: SandboxNeeds) -> list[CommandSandbox]:
    """The sandboxes that the installed providers lend for this test command."""
    sandboxes = []
    for spec in specs.SPECS:
        if spec.lend_sandboxes is None:
            continue
        binary = find_binary(spec.name, config)
        if binary:
            sandboxes += spec.lend_sandboxes(binary, needs)
    return sandboxes


def find_lenders_closed_patterns(root: Path) -> list[str]:
    """Return the patterns of the paths that the lent sandboxes keep a test from reading."""
    lenders = [spec.name for spec in specs.SPECS if spec.lend_sandboxes]
    patterns = []
    for reader in load_project_configs(lenders):
        with contextlib.suppress(Refused):  # the provider refuses its own calls, and says why
            patterns += reader.find_closed_patterns(root)
    return patterns


def find_key_variables() -> list[str]:
    """The variables in our environment that may hold a key to a model."""
    prefixes = "|".join(prefix for spec in specs.SPECS for prefix in spec.variable_prefixes)
    key_name = re.compile(rf".*_API_KEY|({prefixes})_.*(KEY|TOKEN|HEADERS).*")
    return [name for name in os.environ if key_name.fullmatch(name)]


def match_closed_paths(root: Path, providers: Iterable[str]) -> Callable[[Path | str], bool]:
    """Return a test of an absolute path against these providers' deny rules here."""
    finders = [reader.find_closed_patterns for reader in load_project_configs(providers)]
    return project_config.match_patterns(root, finders)
