"""Telling the words that name a change (`main`, `HEAD~1`, `a..b`, a path) from those of a focus."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ro.errors import RoError
from ro.review import target
from ro.review.target import Target
from ro.workspace import git, revisions, shadow

MAX_NAME = 1024
_PLAIN = re.compile(r"[^\W\d_]+")  # could as well be a word of a sentence
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_RANGE = re.compile(r"([^\s./]\S*?)?\.\.\.?([^\s./]\S*)?")
_REVISION = re.compile(r"main|master|(origin|upstream|refs)/\S+|HEAD[~^@]\S*|\S+~\d+|(?=\D*\d)[0-9a-f]{7,64}")


def split(root: Path, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The leading words that name a change, and the rest, which are the focus."""
    count = next((at for at, word in enumerate(words) if not is_a_name(root, word)), len(words))
    names, focus = list(words[:count]), list(words[count:])
    if len(focus) == 1 and _looks_like_a_name(focus[0]):
        raise RoError(f"There is no commit, branch, file or folder `{focus[0]}`. If it is the focus, use --focus.")
    is_set_apart = not focus or focus == ["-"] or (len(focus) == 1 and " " in focus[0])
    if is_set_apart or not all(map(_PLAIN.fullmatch, names)):
        return names, focus
    # As a focus, a sentence that begins like a name takes the whole change, so it hides no path.
    if others := [name for name in names if _is_revision(root, name) and not _is_whole_change(root, name)]:
        raise RoError(
            f"`{others[0]}` is a branch or tag, and could also begin the focus. "
            f'Write `--base {others[0]}` for the one, or `--focus "..."` for the other.'
        )
    return [], list(words)


def is_a_name(root: Path, word: str) -> bool:
    return 0 < len(word) <= MAX_NAME and (_is_path(root, word) or _is_revision(root, word))


def applied(root: Path, names: Sequence[str], wanted: Target) -> Target:
    """What the options ask for, together with what these names say."""
    paths = [name for name in names if _is_path(root, name)]
    named = [name for name in names if _is_revision(root, name)]
    if both := [name for name in named if name in paths]:
        raise RoError(f"`{both[0]}` is both a revision and a path. Write `--base {both[0]}` or `--path {both[0]}`.")
    if len(named) > 1:
        raise RoError(f"Give one revision, or a range such as {named[0]}..{named[1]}.")
    wanted = wanted._replace(paths=[*wanted.paths, *target.within(root, paths)])
    if not named:
        return wanted
    found = _of_revision(root, named[0])
    given = [f"--{name}" for name in ("base", "commit", "pr") if getattr(wanted, name) is not None]
    if wanted.scope != "auto" and (found.commit or found.head):
        given.append(f"--scope {wanted.scope}")
    if given:
        raise RoError(f"`{named[0]}` and {given[0]} name different changes. Give one, and any focus with --focus.")
    return wanted._replace(base=found.base, commit=found.commit, head=found.head)


def _of_revision(root: Path, word: str) -> Target:
    if ends := _ends(word):
        return Target(base=_known_as(root, ends[0]), head=_known_as(root, ends[1]))
    if word in ("HEAD", "@"):
        raise RoError(f"`{word}` could be the last commit (--commit HEAD) or the work since then (--uncommitted).")
    word = _known_as(root, word)
    commit = revisions.find_commit(root, word) or ""
    if commit.startswith(word):
        return Target(commit=word)
    branch, main = revisions.current_branch(root), _main_branch(root)
    if word == branch:
        return Target()
    if branch == main and word.rpartition("/")[2] != main and revisions.merge_base(root, word) != commit:
        return Target(base="HEAD", head=word)  # seen from the main branch, another is the work and not its base
    return Target(base=word)


def _is_whole_change(root: Path, name: str) -> bool:
    """Whether naming this revision takes what would be reviewed anyway."""
    return name in (revisions.current_branch(root), _main_branch(root))


def _main_branch(root: Path) -> str:
    return (revisions.default_branch(root) or "").removeprefix("origin/")


def _known_as(root: Path, name: str) -> str:
    """As for `git switch`, a branch that only the remote has goes by its plain name."""
    is_remote = not revisions.find_commit(root, name) and revisions.find_commit(root, f"refs/remotes/origin/{name}")
    return f"origin/{name}" if is_remote else name


def _ends(word: str) -> tuple[str, str] | None:
    if not (found := _RANGE.fullmatch(word)):
        return None
    return found[1] or "HEAD", found[2] or "HEAD"


def _is_revision(root: Path, word: str) -> bool:
    if not re.fullmatch(r"[^\s\0:]+", word):
        return False
    if ends := _ends(word):  # one mistyped end is an error later, not a focus
        return any(revisions.find_commit(root, _known_as(root, end)) for end in ends if end in word)
    commit = revisions.find_commit(root, _known_as(root, word))
    if commit and commit.startswith(word):  # `added` may happen to begin a commit's id
        return bool(_COMMIT_ID.fullmatch(word))
    return bool(commit)


def _is_path(root: Path, word: str) -> bool:
    """A deleted file counts."""
    if word == "-" or "\0" in word:
        return False
    if os.path.lexists(word):
        return True
    if not shadow.is_repository(root) or not Path(os.path.abspath(word)).is_relative_to(root):
        return False
    listing = ("--literal-pathspecs", "ls-tree", "HEAD", "--", word)
    return bool(git.run(Path.cwd(), *listing, ok=(0, 128)))


def _looks_like_a_name(word: str) -> bool:
    """A mistyped name must not become the focus of a review of something else."""
    if len(word) > MAX_NAME or len(word.split()) != 1:
        return False
    in_a_folder = os.path.isdir(os.path.dirname(word).lstrip("/"))
    is_range = bool(re.fullmatch(r"[\w/-]+\.\.\.?[\w/-]+", word))
    return in_a_folder or is_range or word.startswith(("./", "../")) or bool(_REVISION.fullmatch(word))
