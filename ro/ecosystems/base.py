"""What ro knows of a language's tools for building and testing."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ro import files

MAX_MANIFEST_BYTES = 2**20
WRAPPER_SUFFIX = ".wrapper"  # of a folder in `SuiteRun.programs` that is on the PATH too


class CaseResult(NamedTuple):
    """One test's outcome. A file or package that does not load is one case, which is `broken`."""

    name: str  # the same in every run and every copy, and whichever tests were chosen
    status: str  # passed, skipped, failed or broken
    message: str = ""  # the cause of a failure; the first line is kept
    file: str = ""  # where the test is written, from the project's root, if that is known
    selector: str = ""  # what its own ecosystem needs in order to run it alone


class ChosenTests(NamedTuple):
    """A filter on what the test command runs. More may be run than is chosen, but never less."""

    cases: Sequence[CaseResult] = ()
    files: Sequence[str] = ()  # every test in these, from the project's root


class Workspace(NamedTuple):
    """A folder in which code is built, and ro's folders that the tools may write to there."""

    folder: Path  # the project or a copy of it
    project: Path
    caches: Path  # outlasts the run; agents have one and test runs another
    output: Path | None = None  # for this copy's own build output; None in the project itself
    has_network: bool = False  # then an agent may install with any tool, in a new project too


class SuiteRun(NamedTuple):
    """One run of the test command."""

    command: str
    workspace: Workspace
    env: Mapping[str, str]  # all that the command would get
    reports: Path  # an empty folder that it can write to
    programs: Path  # an empty folder that comes first on its PATH
    output: Path  # a file that gets all that it prints
    chosen: ChosenTests | None = None  # None for all
    is_repeat: bool = False  # so no cached result will do


class UnreadableReport(Exception):
    """A runner's report is cut short or malformed, so no test's result can be relied on."""


# Takes a file whose tests are wanted and another version of it, and returns that version with
# those tests in place of its own. It is unchanged if the two have the same tests.
Graft = Callable[[bytes, bytes], bytes]
# Takes a path in a tree, and returns that file's content, or nothing if there is no such file.
ReadPath = Callable[[str], bytes]


class Ecosystem(NamedTuple):
    """Every field but the name is optional. A pattern is a regular expression.

    Each function is called for every project, and does nothing where its tools have no part.
    """

    name: str
    # The files that mark a project's root and declare its dependencies.
    manifests: tuple[str, ...] = ()
    # Returns the test command that the files at a project's root suggest, or "".
    detect_test_command: Callable[[Path], str] = lambda root: ""

    # Folders of installed packages, which a copy of the project needs in order to run tests.
    package_folders: tuple[str, ...] = ()
    # By a glob for its name, what in a file's content decides which packages are installed.
    dependency_files: Mapping[str, Callable[[bytes], object]] = {}
    # Returns the shell command that installs the dependencies, once these files have changed them.
    plan_install: Callable[[Workspace, Sequence[str]], str] = lambda workspace, changed: ""
    # Returns the shell command that builds what the tests load, if this test command does not.
    plan_build: Callable[[Workspace, str], str] = lambda workspace, command: ""
    # Returns the variables that move the tools' caches into the workspace. Every task waits for it.
    cache_variables: Callable[[Workspace], Mapping[str, str]] = lambda workspace: {}
    # Takes a copy, an untracked path in it and the files that have changed since that was made.
    # Returns whether the path is build output that can stay, having removed what is stale in it.
    refresh_output: Callable[[Path, str, Sequence[str]], bool] = lambda folder, path, changed: False

    # Returns the variables that make its runners report each test, and run only the chosen ones.
    instrument: Callable[[SuiteRun], Mapping[str, str]] = lambda run: {}
    # Returns what they reported, or None if none of them ran. May raise `UnreadableReport`.
    read_results: Callable[[SuiteRun], list[CaseResult] | None] = lambda run: None
    # Patterns for the command lines of build daemons, which may stay for a copy's next test run.
    daemons: tuple[str, ...] = ()
    # Patterns for the commands that cannot run at all without a loopback network.
    loopback_commands: tuple[str, ...] = ()
    # Patterns in a run's output which show that the tests did not load, where there is no report.
    load_errors: tuple[str, ...] = ()
    # Patterns for the start of a failure that is about a test's own code, not about behaviour.
    broken_test_errors: tuple[str, ...] = ()
    # The same for a test that uses a module, name or fixture which is not there. No fault in the
    # code under test should match, since such a failure of an attack or a rival does not count.
    missing_name_errors: tuple[str, ...] = ()

    # Patterns for the names or paths of test files, beyond `test_x`, `x_test` and `x.test`.
    test_names: tuple[str, ...] = ()
    # Globs for the names of files, in any folder, that steer the test runner.
    runner_files: tuple[str, ...] = ()
    # Globs for paths from the root that would be run in place of the test runner.
    runner_stand_ins: tuple[str, ...] = ()
    # By a glob for its name, the graft for a file that has the runner's settings among others.
    runner_sections: Mapping[str, Graft] = {}
    # By a glob for its name, a pattern for code that makes any file a plugin of the runner.
    runner_code: Mapping[str, str] = {}
    # The names of the runner's settings that load a file, such as one that sets the tests up.
    set_up_settings: tuple[str, ...] = ()
    # Takes a file with such a setting and its content, and returns whether that loads a path.
    loads_file: Callable[[str, bytes, str], bool] = lambda config_path, config, path: False
    # By a glob for its name, whether a source file is built for tests alone, as its tree shows.
    test_only_code: Mapping[str, Callable[[str, ReadPath], bool]] = {}
    # By a glob for its name, the graft for a source file that can hold tests.
    inline_tests: Mapping[str, Graft] = {}
    # By a glob for its name, a pattern for code with which a test file can affect other tests.
    steering_code: Mapping[str, str] = {}
    # Globs for the names of other files in which a new test may have to be registered.
    build_files: tuple[str, ...] = ()


def has_any(root: Path, *names: str) -> bool:
    return any(os.path.exists(root / name) for name in names)


def read_manifest(root: Path, name: str) -> str:
    """Return a file's text, or "" if it is missing, huge, or a link out of the project."""
    path = root / name
    if not files.is_own_file(path, root) or path.stat().st_size > MAX_MANIFEST_BYTES:
        return ""
    return files.read_text(path)


def command_if_present(name: str, command: str) -> Callable[[Path], str]:
    """Return a `detect_test_command` that suggests this command wherever this file exists."""
    return lambda root: command if has_any(root, name) else ""


def add_options(env: Mapping[str, str], options: str, *names: str) -> dict[str, str]:
    """Return these variables with the options after what they hold."""
    return {name: f"{env.get(name, '')} {options}".strip() for name in names}


def wrap_program(run: SuiteRun, name: str, script: str) -> None:
    """Have a shell script run in place of a program on the PATH, which it knows as `$real`.

    The script leaves the PATH first, or a version manager's shim would find it again.
    """
    import shutil

    real = shutil.which(name, path=run.env.get("PATH"))
    if not real:
        return
    folder = run.programs / f"{name}{WRAPPER_SUFFIX}"
    own_entry = shlex.quote(f"{folder}:")
    lines = [
        "#!/bin/sh",
        f"real={shlex.quote(real)} own={own_entry}",
        'case $PATH in *"$own"*) PATH=${PATH%%"$own"*}${PATH#*"$own"};; esac',
        script,
    ]
    files.write(folder / name, os.fsencode("\n".join(lines) + "\n"), 0o755)
