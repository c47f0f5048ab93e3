"""Undo as a whole, over generated projects and runs: ignore rules, moves, modes, and a kill at any point."""

import itertools
import os
import signal
import stat
import sys
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from ro.workspace import checkpoints, journal, restore, reversal, revisions
from tests.workspace import disk

NAMES = st.sampled_from(["a", "b", "c.x", "sp ace"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
RULES = st.lists(st.sampled_from(["a", "/b", "*.x", "a/b", "b/", "!c.x", "sp ace/*"]), max_size=3).map("\n".join)
FILES = st.tuples(st.sampled_from([0o644, 0o755, 0o600, 0o666]), disk.CONTENTS) | st.just(("link", b"no"))
CONTENTS = st.lists(st.tuples(PATHS, FILES), min_size=2, max_size=8)
RUN_NUMBERS = itertools.count()
CHANGING_CALLS = {"os.rename", "os.link", "os.mkdir", "os.rmdir", "os.remove", "os.chmod", "os.truncate", "open"}


def folders(root):
    found = (Path(folder) for folder, _, _ in os.walk(root) if ".git" not in Path(folder).parts)
    return {str(path.relative_to(root)): stat.S_IMODE(path.stat().st_mode) for path in found if path != root}


def act(root, data):
    """One thing that an agent does."""
    existing = sorted({*disk.state(root), *folders(root)} - {".gitignore"})
    kind = data.draw(st.sampled_from(["write", "ignore", *["move", "move", "remove", "chmod"] * bool(existing)]))
    if kind == "ignore":
        (root / ".gitignore").write_text(data.draw(RULES))
        return
    if kind == "write":
        path = data.draw(PATHS)
        disk.edit(root, [(path, data.draw(FILES))])
        return
    path = data.draw(st.sampled_from(existing))
    if kind == "remove":
        disk.edit(root, [(path, None)])
    elif kind == "chmod" and not (root / path).is_symlink():
        (root / path).chmod(data.draw(st.sampled_from([0o700, 0o777] + [0o600, 0o664] * (root / path).is_file())))
    elif kind == "move":
        target = data.draw(PATHS)
        (root / path).rename(root.with_suffix(".moving"))
        disk.edit(root, [(target, (0o644, b"")), (target, None)])
        root.with_suffix(".moving").rename(root / target)


def killed_at(count, work):
    """Do the work in a process that is killed at this call to the file system. Returns whether it got that far."""
    if not (child := os.fork()):
        calls = itertools.count()
        sys.addaudithook(lambda event, _: event in CHANGING_CALLS and next(calls) == count and os.kill(os.getpid(), 9))
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


def recover():
    list(journal.recover(lambda run, is_done: None))


@settings(max_examples=50, phases=["generate"])
@given(CONTENTS, RULES, st.booleans(), st.data())
def test_undo_restores_ignored_files_moves_and_modes_through_any_kill(world, contents, rules, is_in_git, data):
    root, run = Path(tempfile.mkdtemp(dir=world.base)), f"run-{next(RUN_NUMBERS)}"
    disk.edit(root, [*contents, (".gitignore", (0o644, rules.encode()))])
    if is_in_git:
        world.run("sh", "-ec", "git init -q; git add --all", cwd=root).expect()
    start, start_folders = disk.state(root), folders(root)
    opening = checkpoints.begin(root, run)
    for _ in range(data.draw(st.integers(1, 4))):
        act(root, data)
    end, end_folders = disk.state(root), folders(root)
    # Undo leaves ignored files that a command wrote, so all that is written here counts as the edit tools' work.
    closing = checkpoints.close(root, run, opening, {path for path in end if end[path] != start.get(path)})
    covered = set(revisions.files(root, opening.tree))
    assert set(revisions.files(root, closing.snapshot.tree)).isdisjoint(start.keys() - covered)
    assert not closing.snapshot.lost

    def undo():
        planned = reversal.plan(root, closing.snapshot.tree, opening.tree, closing.extras, closing.changed)
        assert not planned.left
        restore.apply(root, planned.plan)

    if killed_at(data.draw(st.integers(0, 60)), undo):
        assert start.keys() & end.keys() <= disk.state(root).keys()
        killed_at(data.draw(st.integers(0, 25)), recover)
        recover()
        assert not list(root.glob(".ro-*"))
        if (disk.state(root), folders(root)) == (end, end_folders):
            undo()
    assert disk.state(root) == start
    now = folders(root)
    assert {path: now.get(path) for path in start_folders} == start_folders
