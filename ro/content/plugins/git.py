"""Getting one commit's files from a repository, byte for byte, with no prompt, hook or filter."""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from ro import secrets
from ro.content.plugins import contents, sources
from ro.errors import FAILED, RoError
from ro.process import clock
from ro.process.child import Child

TIMEOUT_SECONDS = 300
MAX_REPOSITORY_FILES = 200_000
MAX_REPOSITORY_BYTES = 2**30

# The user's credential helpers, keys and URL rewrites still apply. A child has no terminal for ssh to ask on.
_ENV: dict[str, str | None] = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
    "GIT_NO_LAZY_FETCH": "1",  # or a local folder's own .git/config could name a program to fetch with
}
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.symlinks=true",
    "maintenance.auto=false",
    "core.quotePath=false",
)


class GitFailed(RoError):
    pass


def refs(url: str, cwd: Path) -> dict[str, str]:
    """The remote's full ref names, by the short names of its branches and tags."""
    listed = _git(cwd, "ls-remote", "--refs", "--heads", "--tags", "--", url, about=url)
    return {full.split("/", 2)[2]: full for line in listed if (full := line.partition("\t")[2])}


def check_out(url: str, revision: str, folder: Path) -> str:
    """Fill the empty `folder` from a full ref name or a commit id, and return the commit."""
    _run(folder, "init", "--quiet", "--template=")
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/attributes").write_text("* -text -filter -ident -working-tree-encoding\n")
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
    try:
        _run(folder, *fetch, "--depth=1", "--", url, revision, about=url)
        revision = "FETCH_HEAD"
    except GitFailed:
        if not is_commit(revision):
            raise
        # A short id cannot be asked for, and some servers hand out only the tips of refs.
        _run(
            folder,
            *fetch,
            "--",
            url,
            "+refs/heads/*:refs/got/heads/*",
            "+refs/tags/*:refs/got/tags/*",
            about=url,
        )
    commit = _run(
        folder,
        "rev-parse",
        "--verify",
        f"{revision}^{{commit}}",
        about=f"commit {revision} of {url}",
    )
    _refuse_huge(folder, commit, url)
    _run(folder, "read-tree", "--reset", "-u", commit, about=url)
    return commit


def is_commit(ref: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{7,40}", ref))


def top_of(folder: Path) -> Path:
    try:
        return Path(_run(folder, "rev-parse", "--show-toplevel"))
    except GitFailed as error:
        raise RoError(
            f"{folder} is in no repository that git can read, so it has no versions to choose."
        ) from error


def commit_of(folder: Path) -> str:
    """HEAD, if a local folder holds just that commit's files; otherwise ""."""
    try:
        # Not `git status`, which runs the filters that the folder's own .git/config names.
        tracked = [line.split(maxsplit=3) for line in _git(folder, "ls-tree", "-r", "HEAD")]
        if not tracked or _run(
            folder, "ls-files", "--others", "--directory", "--no-empty-directory"
        ):
            return ""
        same = all(_blob_id(folder / name) == blob for _mode, _kind, blob, name in tracked)
        return _run(folder, "rev-parse", "HEAD") if same else ""
    except (GitFailed, OSError):
        return ""


def _blob_id(path: Path) -> str:
    if not path.is_symlink() and not (path.is_file() and path.stat().st_size <= contents.MAX_BYTES):
        return ""
    data = os.fsencode(os.readlink(path)) if path.is_symlink() else path.read_bytes()
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _refuse_huge(folder: Path, commit: str, url: str) -> None:
    total = 0
    for count, line in enumerate(_git(folder, "ls-tree", "-r", "--long", commit), 1):
        total += int(line.split()[3].strip("-") or 0)
        if count > MAX_REPOSITORY_FILES or total > MAX_REPOSITORY_BYTES:
            raise RoError(
                f"{sources.shown(url)} has more than {MAX_REPOSITORY_FILES:,} files or "
                f"{MAX_REPOSITORY_BYTES // 2**30} GB. Clone it yourself and install the skill's folder."
            )


def _run(cwd: Path, *args: str, about: str = "") -> str:
    return "\n".join(_git(cwd, *args, about=about))


def _git(cwd: Path, *args: str, about: str = "") -> Iterator[str]:
    deadline = clock.now() + TIMEOUT_SECONDS
    with Child(
        ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *args], cwd, _ENV
    ) as child:
        for line in child.lines():
            if clock.now() > deadline:
                raise RoError(
                    f"git did not get {sources.shown(about)} within {TIMEOUT_SECONDS} seconds.",
                    FAILED,
                )
            if line:
                yield line.decode(errors="replace")
    if child.code:
        said = [
            line
            for line in child.stderr.splitlines()
            if line.strip() and not line.startswith(("warning", "hint"))
        ]
        cause = said[0].removeprefix("fatal: ") if said else f"exit {child.code}"
        advice = "Check the address; for a private repository, set up a git credential helper or an ssh key."
        raise GitFailed(
            secrets.mask(sources.shown(f"git could not get {about}: {cause}\n{advice}")), FAILED
        )
