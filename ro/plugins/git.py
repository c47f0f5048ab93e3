"""Getting one commit's files from a repository, byte for byte, with no prompt, hook or filter."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ro import git, masking
from ro.errors import FAILED, RoError
from ro.plugins import contents, sources
from ro.process import clock
from ro.process.child import Child

TIMEOUT_SECONDS = 300
MAX_REPOSITORY_FILES = 200_000
MAX_REPOSITORY_BYTES = 2**30
_ADVICE = (
    "Check the address; for a private repository, set up a git credential helper or an ssh key."
)


class GitFailed(RoError):
    """Git exited with an error, as opposed to running out of time."""


def refs(url: str, cwd: Path) -> dict[str, str]:
    """Return the remote's full ref names, by the short names of its branches and tags."""
    full_names = {}
    for line in _stream(cwd, "ls-remote", "--refs", "--heads", "--tags", "--", url, about=url):
        full_name = line.partition("\t")[2]
        if full_name:
            full_names[full_name.split("/", 2)[2]] = full_name
    return full_names


def check_out(url: str, revision: str, folder: Path) -> str:
    """Fill the empty `folder` from a full ref name or a commit id, and return the commit."""
    _run(folder, "init", "--quiet", "--template=")
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/attributes").write_text("* -text -filter -ident -working-tree-encoding\n")
    name = _fetch(url, revision, folder)
    about = f"commit {name} of {url}"
    commit = _run(folder, "rev-parse", "--verify", f"{name}^{{commit}}", about=about)
    _refuse_huge_commit(folder, commit, url)
    _run(folder, "-c", "core.symlinks=true", "read-tree", "--reset", "-u", commit, about=url)
    return commit


def is_commit(ref: str) -> bool:
    """Whether this looks like a commit id, whole or shortened."""
    return bool(re.fullmatch("[0-9a-f]{7,40}", ref))


def top_of(folder: Path) -> Path:
    """Return the top level of the repository that holds a local folder."""
    try:
        return Path(_run(folder, "rev-parse", "--show-toplevel"))
    except GitFailed as error:
        raise RoError(
            f"{folder} is in no repository that git can read, so it has no versions to choose."
        ) from error


def commit_of(folder: Path) -> str:
    """Return HEAD if a local folder holds just that commit's files, and otherwise ""."""
    try:
        # Not `git status`, which runs the filters that the folder's own .git/config names.
        tracked = [line.split(maxsplit=3) for line in _stream(folder, "ls-tree", "-r", "HEAD")]
        if not tracked:
            return ""
        if _run(folder, "ls-files", "--others", "--directory", "--no-empty-directory"):
            return ""
        if any(_hash_file(folder / name) != blob for _mode, _kind, blob, name in tracked):
            return ""
        return _run(folder, "rev-parse", "HEAD")
    except (GitFailed, OSError):
        return ""


def _fetch(url: str, revision: str, folder: Path) -> str:
    """Fetch a revision, and return the name that it has in `folder`."""
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
    try:
        _run(folder, *fetch, "--depth=1", "--", url, revision, about=url)
        return "FETCH_HEAD"
    except GitFailed:
        if not is_commit(revision):
            raise
    # A short id cannot be asked for, and some servers hand out only the tips of refs.
    all_refs = ("+refs/heads/*:refs/got/heads/*", "+refs/tags/*:refs/got/tags/*")
    _run(folder, *fetch, "--", url, *all_refs, about=url)
    return revision


def _hash_file(path: Path) -> str:
    """Return the blob id of a file or link, or "" for anything else and for a huge file."""
    if path.is_symlink():
        data = os.fsencode(os.readlink(path))
    elif path.is_file() and path.stat().st_size <= contents.MAX_BYTES:
        data = path.read_bytes()
    else:
        return ""
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _refuse_huge_commit(folder: Path, commit: str, url: str) -> None:
    total_bytes = 0
    for count, line in enumerate(_stream(folder, "ls-tree", "-r", "--long", commit), 1):
        size = line.split()[3]
        if size != "-":  # a submodule has none
            total_bytes += int(size)
        if count > MAX_REPOSITORY_FILES or total_bytes > MAX_REPOSITORY_BYTES:
            raise RoError(
                f"{sources.strip_credentials(url)} has more than {MAX_REPOSITORY_FILES:,} files or "
                f"{MAX_REPOSITORY_BYTES // 2**30} GB. "
                "Clone it yourself and install the skill's folder."
            )


def _run(cwd: Path, *args: str, about: str = "") -> str:
    return "\n".join(_stream(cwd, *args, about=about))


def _stream(cwd: Path, *args: str, about: str = "") -> Iterator[str]:
    """Yield git's lines within the time limit. `about` names what is being got, for errors.

    It runs as a `Child`, so that ssh and credential helpers have no terminal and end with it.
    """
    deadline = clock.now() + TIMEOUT_SECONDS
    with Child(git.build_command(*args), cwd, git.REMOTE_VARIABLES) as child:
        for line in child.lines():
            if clock.now() > deadline:
                source = sources.strip_credentials(about)
                raise RoError(f"git did not get {source} within {TIMEOUT_SECONDS} seconds.", FAILED)
            if line:
                yield line.decode(errors="replace")
    if child.code:
        message = f"git could not get {about}: {_find_cause(child)}\n{_ADVICE}"
        raise GitFailed(masking.mask(sources.strip_credentials(message)), FAILED)


def _find_cause(child: Child) -> str:
    for line in child.stderr.splitlines():
        if line.strip() and not line.startswith(("warning", "hint")):
            return line.removeprefix("fatal: ")
    return f"exit {child.code}"
