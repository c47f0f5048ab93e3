"""Fetches a pull request's commits, without touching the checkout, its branches or FETCH_HEAD."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.errors import UNAVAILABLE, RoError
from ro.git import revisions

GH_SECONDS = 60
_FETCH_OPTIONS = (
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--refmap=",
)


class PullRequest(NamedTuple):
    base: str  # a commit, as is the head
    head: str
    url: str


def fetch(root: Path, number: int) -> PullRequest:
    """Look a pull request up, and fetch those of its two commits that are missing."""
    pull = _ask_gh(root, number)
    missing = []
    if not revisions.find_commit(root, pull.base) and pull.base != pull.head:
        missing.append(pull.base)
    if not revisions.find_commit(root, pull.head):
        missing.append(f"refs/pull/{number}/head")
    if missing:
        git.run(root, "fetch", *_FETCH_OPTIONS, "--", _find_remote(root, pull.url), *missing)
    return pull


def _ask_gh(root: Path, number: int) -> PullRequest:
    # A relative entry of PATH would let the repository pick the program.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    gh = shutil.which("gh", path=path)
    if not gh:
        raise RoError(
            "--pr needs GitHub's `gh`, which is not installed. Or fetch the branch, and use --base."
        )
    argv = [gh, "pr", "view", str(number), "--json", "baseRefOid,headRefOid,url"]
    try:
        done = subprocess.run(
            argv, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=GH_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        message = f"gh did not answer within {GH_SECONDS} s. Check the network."
        raise RoError(message, UNAVAILABLE) from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise RoError(f"gh could not read pull request {number}: {cause}")
    try:
        found = json.loads(done.stdout)
        return PullRequest(found["baseRefOid"], found["headRefOid"], found["url"])
    except (ValueError, KeyError, TypeError) as error:
        raise RoError(f"gh gave no commits for pull request {number}. Upgrade gh.") from error


def _find_remote(root: Path, url: str) -> str:
    """Return the remote that has the pull request. In a fork, that is not `origin`."""
    repository = "/".join(url.lower().split("/")[3:5])
    for line in git.run_text(root, "remote", "--verbose").splitlines():
        name, address, *_ = line.split()
        if re.search(rf"[:/]{re.escape(repository)}(\.git)?/?$", address.lower()):
            return name
    return "origin"
