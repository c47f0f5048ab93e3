"""Runs `git commit` as the user would, with their settings and hooks, on an index of our own."""

import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.committing import plan, staging
from ro.committing.plan import CommitPlan
from ro.errors import FAILED, RoError
from ro.git import index, revisions
from ro.git.object_store import ObjectStore
from ro.process import cancellation, git_variables
from ro.runs import recording
from ro.runs.context import Run

MAX_OUTPUT = 4000
POLL_SECONDS = 0.1
CLEAN_UP_SECONDS = 5
_LIST_NAMES = ("-c", "core.quotePath=true", "diff-tree", "-r", "--name-only", "--no-renames")

# Git calls its editor after the pre-commit hook, and gives up if that fails. Ours only looks.
_GUARD = """\
cd {root} || exit 1
[ "$(git rev-parse --quiet --verify HEAD)" = {head} ] || {{ echo MOVED > {verdict}; exit 1; }}
tree=$(git write-tree) || exit 1
git {list_names} {tree} "$tree" > {staged} || exit 1
grep -Fx -f {protected} {staged} > {taken} && {{ echo TOOK_USERS_WORK > {verdict}; exit 1; }}
echo PASSED > {verdict}
"""


class Refusal(Enum):
    """Where `git commit` stopped."""

    BEFORE_MESSAGE = auto()  # as by a pre-commit hook
    MESSAGE = auto()  # by a commit-msg hook
    OTHER = auto()


class CommitRefused(RoError):
    def __init__(self, refusal: Refusal, output: str) -> None:
        super().__init__(f"`git commit` failed:\n{output}", FAILED)
        self.refusal = refusal
        self.output = output


class _CommitExit(NamedTuple):
    code: int
    output: str


def commit(run: Run, store: ObjectStore, planned: CommitPlan, message: str) -> str:
    """Make the commit and return its id. If there is none, the user's index is as it was.

    The change is staged first. A kill then leaves it staged or committed, and never leaves an
    index from which the user's next commit would take it back.
    """
    before, after = staging.apply_change(store, planned.head_tree, planned.tree)
    try:
        _commit_privately(run, store, planned, message)
    finally:
        made = _find_commit(store, planned)
        if made:  # hooks may have changed it
            _follow_in_index(run, store, planned.tree, plan.read_tree_of(store, made))
        else:
            _follow_in_index(run, store, after, before)
    if not made:
        raise RoError("A hook moved HEAD, so see `git log` for what became of the commit.", FAILED)
    return made


def _commit_privately(run: Run, store: ObjectStore, planned: CommitPlan, message: str) -> None:
    with (
        _private_index(store, planned) as env,
        tempfile.TemporaryDirectory(prefix="ro-commit-") as name,
    ):
        folder = Path(name)
        (folder / "message").write_bytes(message.encode(errors="replace"))
        env["GIT_EDITOR"] = _write_guard(store, planned, folder)
        options = ("--quiet", "--edit", "--no-status", "--cleanup=whitespace")
        argv = ["git", "-c", "commit.verbose=false", "commit", *options, "-F", f"{folder}/message"]
        finished = _run_in_terminal(run, argv, env)
        if finished.code:
            raise _explain_failure(folder, finished)


@contextmanager
def _private_index(store: ObjectStore, planned: CommitPlan) -> Iterator[dict[str, str]]:
    """Yield the variable for an index of the planned tree, which knows the files' times."""
    with index.copy_user_index(store) as copy:
        env = {"GIT_INDEX_FILE": copy["GIT_INDEX_FILE"]}
        start = ("--reset", planned.head) if planned.head else ("--empty",)
        git.run(store.root, "read-tree", "--no-recurse-submodules", *start, env=env)
        staging.write_entries(store, planned.edits, env)
        git.run(store.root, "write-tree", env=env)  # the guard compares with it
        yield env


def _write_guard(store: ObjectStore, planned: CommitPlan, folder: Path) -> str:
    """Write the script that stops a commit into which a hook has staged the user's own work."""
    protected = store.run(*_LIST_NAMES, planned.tree, planned.working_tree)
    (folder / "protected").write_bytes(protected)
    files = {name: folder / name for name in ("verdict", "staged", "protected", "taken")}
    values = files | {"root": store.root, "head": planned.head or "", "tree": planned.tree}
    quoted = {name: shlex.quote(str(value)) for name, value in values.items()}
    script = folder / "guard"
    script.write_bytes(os.fsencode(_GUARD.format(list_names=shlex.join(_LIST_NAMES), **quoted)))
    return shlex.join(["/bin/sh", str(script)])


def _explain_failure(folder: Path, finished: _CommitExit) -> RoError:
    verdict = ""
    with suppress(FileNotFoundError):
        verdict = (folder / "verdict").read_text().strip()
    if verdict == "MOVED":
        return RoError("HEAD moved while the hooks ran.", FAILED)
    if verdict == "TOOK_USERS_WORK":
        names = ", ".join((folder / "taken").read_text().splitlines()[: plan.MAX_NAMES])
        return RoError(f"A hook staged what is not the run's change, in: {names}.", FAILED)
    refusal = Refusal.OTHER  # git's own faults, such as in signing, have the exit code 128
    if finished.code == 1:
        refusal = Refusal.MESSAGE if verdict else Refusal.BEFORE_MESSAGE
    return CommitRefused(refusal, finished.output or f"exit code {finished.code}")


def _run_in_terminal(run: Run, argv: list[str], env: Mapping[str, str]) -> _CommitExit:
    """Run git as the user's own program, and not as a `Child`.

    Signing may need the terminal. And a hook that has put the user's unstaged work aside must live
    to bring it back, even if ro is killed.
    """
    of_a_hook = dict.fromkeys(git_variables.OF_ONE_REPOSITORY)
    changed = {**os.environ, **of_a_hook, **run.caller.child_environment(), **env}
    variables = {name: value for name, value in changed.items() if value is not None}
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            argv,
            cwd=run.root,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            while process.poll() is None:
                cancellation.check()
                if run.seconds_left <= 0:
                    raise RoError("The time limit was reached during `git commit`.", FAILED)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
        except BaseException:
            _interrupt(process)
            raise
        output.seek(max(0, output.tell() - 16 * MAX_OUTPUT))
        text = recording.mask_for_store(output.read().decode(errors="replace"))
    return _CommitExit(process.returncode, text[-MAX_OUTPUT:].strip())


def _interrupt(process: "subprocess.Popen[bytes]") -> None:
    """Stop git and its hooks as Ctrl-C would, and give them the time to clean up."""
    import psutil

    with suppress(subprocess.TimeoutExpired):
        process.wait(POLL_SECONDS)  # a terminal's Ctrl-C has reached them already
        return
    family = []
    with suppress(psutil.Error):
        top = psutil.Process(process.pid)
        family = [top, *top.children(recursive=True)]
    for stop in (signal.SIGINT, signal.SIGTERM):
        for member in family:
            with suppress(psutil.Error):
                member.send_signal(stop)
        _, family = psutil.wait_procs(family, CLEAN_UP_SECONDS)


def _find_commit(store: ObjectStore, planned: CommitPlan) -> str | None:
    """Return the commit that follows the planned HEAD, if there is one and it has our files."""
    head = revisions.find_commit(store.root, "HEAD")
    if not head or head == planned.head:
        return None
    since = f"{planned.head}..{head}" if planned.head else head
    commits = git.run_text(store.root, "rev-list", "--first-parent", since).split()
    if not commits:
        return None
    tree = plan.read_tree_of(store, commits[-1])
    changed = plan.list_paths(store, planned.head_tree, tree)
    return None if planned.edits.keys().isdisjoint(changed) else commits[-1]


def _follow_in_index(run: Run, store: ObjectStore, old_tree: str, new_tree: str) -> None:
    try:
        if old_tree != new_tree:
            staging.apply_change(store, old_tree, new_tree)
    except RoError as error:
        run.say(f"commit: your index could not be brought up to date; see `git status`. {error}")
