"""A pull request's commits, fetched without touching the checkout, its branches or FETCH_HEAD."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from ro import git
from ro.errors import UNAVAILABLE, RoError
from ro.git import revisions

GH_SECONDS = 60


def commits(root: Path, number: int) -> tuple[str, str]:
    """Its base and its head."""
    base, head, url = _view(root, number)
    if missing := [commit for commit in (base, head) if not revisions.find_commit(root, commit)]:
        wanted = [f"refs/pull/{number}/head" if commit == head else commit for commit in missing]
        quietly = (
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
        )
        git.run(root, "fetch", *quietly, "--", _remote(root, url), *wanted)
    return base, head


def _view(root: Path, number: int) -> tuple[str, str, str]:
    # A relative entry of PATH would let the repository pick the program.
    if not (
        gh := shutil.which("gh", path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    ):
        raise RoError(
            "--pr needs GitHub's `gh`, which is not installed. Or fetch the branch, and use --base."
        )
    argv = [gh, "pr", "view", str(number), "--json", "baseRefOid,headRefOid,url"]
    try:
        done = subprocess.run(
            argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=GH_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        raise RoError(
            f"gh did not answer within {GH_SECONDS} s. Check the network.", UNAVAILABLE
        ) from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise RoError(f"gh could not read pull request {number}: {cause}")
    try:
        found = json.loads(done.stdout)
        return found["baseRefOid"], found["headRefOid"], found["url"]
    except (ValueError, KeyError, TypeError) as error:
        raise RoError(f"gh gave no commits for pull request {number}. Upgrade gh.") from error


def _remote(root: Path, url: str) -> str:
    """In a fork, the pull request is at another remote than `origin`."""
    repository = "/".join(url.lower().split("/")[3:5])
    for name, address, *_ in map(str.split, git.run_text(root, "remote", "--verbose").splitlines()):
        if re.search(rf"[:/]{re.escape(repository)}(\.git)?/?$", address.lower()):
            return name
    return "origin"
