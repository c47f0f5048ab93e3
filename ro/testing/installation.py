"""Installs a tree's dependencies in a copy: by the `setup` command, or as its ecosystem does."""

from collections.abc import Mapping, Set
from typing import NamedTuple

from ro import ecosystems
from ro.config.layers import Config
from ro.config.settings import SETUP
from ro.ecosystems.base import Ecosystem, Workspace
from ro.git import trees
from ro.git.object_store import ObjectStore
from ro.git.trees import TreeDifference
from ro.process import child
from ro.runs import recording
from ro.runs.context import Run
from ro.snapshots import copies
from ro.snapshots.copies import ProjectCopy
from ro.testing import outputs, sandbox

# What a set-up command makes that does not depend on the project's code.
_TIMELESS_NAMES = (".env*", ".husky", "_", "*.egg-info", "*.lock", "*-lock.*", "*.log")

# What an install depends on: by path, the files that ask for other packages than the project has.
InstallNeeds = Mapping[str, object]


class InstallFailure(NamedTuple):
    message: str
    output: str

    def describe(self) -> str:
        """Say what went wrong, for the user."""
        return f"In a copy of the project, {self.message}. {outputs.last_line(self.output)}".strip()


class SetupOutcome(NamedTuple):
    failure: InstallFailure | None = None
    built: Set[str] = frozenset()  # what `setup` made that goes stale when the code changes


def find_needs(config: Config, store: ObjectStore, installed_tree: str, tree: str) -> InstallNeeds:
    """Return how a tree's dependencies differ from those that are installed in the project."""
    needs: dict[str, object] = {}
    for change in trees.list_differences(store, installed_tree, tree):
        if config[SETUP] and ecosystems.has_name_in(ecosystems.MANIFESTS, change.path):
            needs[change.path] = change.new
        else:
            needs |= _find_changed_dependencies(store, change)
    return needs


def list_install_commands(workspace: Workspace, needs: InstallNeeds) -> list[str]:
    commands = []
    for ecosystem in ecosystems.ECOSYSTEMS:
        changed = [path for path in needs if _declares_dependencies(ecosystem, path)]
        if changed:
            commands.append(ecosystem.plan_install(workspace, changed))
    return list(filter(None, commands))


def install(
    run: Run, copy: ProjectCopy, workspace: Workspace, env: Mapping[str, str], needs: InstallNeeds
) -> SetupOutcome:
    """Make a copy ready for its tests. What that adds to it outlasts its resets."""
    setup = run.config.command(SETUP)
    commands = [setup] if setup else list_install_commands(workspace, needs)
    if not commands:
        return SetupOutcome()
    for command in commands:
        run.say(f"$ {command}")
        # Only the user's own command runs without a sandbox.
        confined_by = sandbox.NO_SANDBOX
        if not setup:
            confined_by = sandbox.find_tightest(run.config, workspace, command)
        argv = confined_by.prefix + sandbox.build_command_line(run.config, command, env)
        finished = child.run(
            argv, copy.path, run.seconds_left, sandbox.keyless_environment(run.caller)
        )
        if finished.code != 0:
            copy.reset(copy.tree)
            has_network = workspace.has_network or confined_by is sandbox.NO_SANDBOX
            return SetupOutcome(_describe_failure(command, finished, has_network))
    made = copy.adopt()
    copy.reset(copy.tree)  # what it did to the project's own files is no agent's work
    if not setup:
        return SetupOutcome()
    return SetupOutcome(built={path for path in made if _can_go_stale(copy, path)})


def _declares_dependencies(ecosystem: Ecosystem, path: str) -> bool:
    return ecosystems.has_name_in(ecosystem.dependency_files, path)


def _find_changed_dependencies(store: ObjectStore, change: TreeDifference) -> dict[str, object]:
    for ecosystem in ecosystems.ECOSYSTEMS:
        read_dependencies = ecosystems.look_up(ecosystem.dependency_files, change.path)
        if read_dependencies:
            wanted = read_dependencies(trees.read_file(store, change.new))
            if wanted != read_dependencies(trees.read_file(store, change.old)):
                return {change.path: wanted}
    return {}


def _describe_failure(command: str, finished: child.Finished, has_network: bool) -> InstallFailure:
    output = outputs.keep_end(finished.output)
    ending = "did not finish" if finished.code is None else f"exited with code {finished.code}"
    message = f"the set-up `{command}` {ending}"
    if not has_network:
        message += "; it had no network, which `--access network` allows"
    return InstallFailure(recording.mask_for_store(message), output)


def _can_go_stale(copy: ProjectCopy, path: str) -> bool:
    if ecosystems.has_name_in((*ecosystems.PACKAGE_FOLDERS, *_TIMELESS_NAMES), path):
        return False
    return not copies.holds_packages(copy.path / path)
