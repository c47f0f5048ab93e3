"""Fetches a pull request's commits, without touching the checkout, its branches or FETCH_HEAD."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.errors import RoError
from ro.git import revisions
from ro.review import gh, git_cache
from ro.review.gh import GhOutput

_FIELDS = "headRefOid,url,title,body,isCrossRepository"
_FETCH_OPTIONS = (
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--no-recurse-submodules",
    "--refmap=",
)


class PullRequest(NamedTuple):
    number: int
    base: str  # a commit, as is the head
    head: str
    url: str
    title: str
    body: str
    is_from_fork: bool

    @property
    def host(self) -> str:
        return self.url.split("/")[2]

    @property
    def repository(self) -> str:
        """The one that it is to be merged into, as `owner/name`."""
        return "/".join(self.url.split("/")[3:5])

    @property
    def api_path(self) -> str:
        return f"repos/{self.repository}/pulls/{self.number}"

    @property
    def key(self) -> str:
        """The key of its review thread."""
        return f"pr:{self.number}"


@git_cache.cached
def fetch(root: Path, number: int) -> PullRequest:
    """Look a pull request up, and fetch those of its two commits that are missing."""
    pull = _ask_gh(root, number)
    missing = []
    if not revisions.find_commit(root, pull.base) and pull.base != pull.head:
        missing.append(pull.base)
    if not revisions.find_commit(root, pull.head):
        missing.append(f"refs/pull/{number}/head")
    if missing:
        git.run(root, "fetch", *_FETCH_OPTIONS, "--", _find_remote(root, pull), *missing)
    return pull


def _ask_gh(root: Path, number: int) -> PullRequest:
    view = ("pr", "view", str(number), "--json")
    done = gh.run(root, *view, f"baseRefOid,{_FIELDS}")
    is_old_gh = done.failed and "baseRefOid" in done.cause
    if is_old_gh:
        done = gh.run(root, *view, _FIELDS)
    try:
        found = json.loads(_require_success(done, number))
        pull = PullRequest(
            number=number,
            base=found.get("baseRefOid", ""),
            head=found["headRefOid"],
            url=found["url"],
            title=found.get("title", ""),
            body=found.get("body", ""),
            is_from_fork=found.get("isCrossRepository", False),
        )
        if pull.base:
            return pull
        done = gh.run(root, "api", "--hostname", pull.host, pull.api_path)
        return pull._replace(base=json.loads(_require_success(done, number))["base"]["sha"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RoError(f"gh gave no commits for pull request {number}. Upgrade gh.") from error


def _require_success(done: GhOutput, number: int) -> bytes:
    if done.failed:
        raise RoError(f"gh could not read pull request {number}: {done.cause}")
    return done.stdout


def _find_remote(root: Path, pull: PullRequest) -> str:
    """Return the remote that has the pull request. In a fork, that is not `origin`."""
    repository = pull.repository.lower()
    for line in git.run_text(root, "remote", "--verbose").splitlines():
        name, address, *_ = line.split()
        if re.search(rf"[:/]{re.escape(repository)}(\.git)?/?$", address.lower()):
            return name
    return "origin"
