"""Tells the words that name a change (`main`, `HEAD~1`, `a..b`, a path) from those of a focus."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ro import git
from ro.errors import RoError
from ro.git import object_store
from ro.review import base_branch, clones, git_cache, target
from ro.review.subject import Subject
from ro.runs.requests import ReviewTarget

MAX_NAME = 1024
_PLAIN_WORD = re.compile(r"[^\W\d_]+")  # could as well be a word of a sentence
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_RANGE = re.compile(r"([^\s./]\S*?)?\.\.\.?([^\s./]\S*)?")
_FILE_NAME = re.compile(r"\S*\w\.[A-Za-z]\w{0,9}")
# What no sentence is likely to begin with.
_REVISION = re.compile(
    r"(origin|upstream|refs)/\S+|HEAD[~^@]\S*|\S+~\d+|\S*@\{\S+\}|[\w/-]+\.\.\.?HEAD"
)
# What, by itself, is unlikely to be a focus.
_LONE_REVISION = re.compile(
    r"main|master|(feat|feature|fix|bugfix|hotfix|release|chore)/\S+|v\d+(\.\d+)+"
    r"|[\w/-]+\.\.\.?[\w/-]+|(?=\D*\d)[0-9a-f]{7,64}"
)
_PULL_REQUEST = re.compile(r"#?(\d{1,6})|https?://\S+/pull/(\d+)\S*")
_LONG_LIVED_BRANCHES = (*base_branch.MAIN_NAMES, "develop", "development", "dev")
_FOCUS_ADVICE = "If it is the focus, use --focus."


class ReviewWords(NamedTuple):
    names: list[str]  # revisions and paths
    focus: list[str]


@git_cache.scope()
def split_words(root: Path, words: Sequence[str]) -> ReviewWords:
    """Split the words into the names of a change and the focus.

    Paths narrow the change only if no sentence goes on from them.
    """
    count = next((at for at, word in enumerate(words) if not is_name(root, word)), len(words))
    names = list(words[:count])
    rest = list(words[count:])
    if not rest:
        return ReviewWords(names, [])
    _refuse_unknown_revision(root, rest)

    last = rest[-1]
    is_last_set_apart = last == "-" or (" " in last and not is_name(root, last))
    end = len(words) - 1 if is_last_set_apart else len(words)
    if _are_more_names(root, names, words[count:end]):
        return ReviewWords(list(words[:end]), list(words[end:]))

    revisions = []
    for name in names:
        if not _is_revision(root, name):
            continue
        if not _PLAIN_WORD.fullmatch(name):
            revisions.append(name)
        elif not _names_the_default_change(root, name):
            raise RoError(
                f"`{name}` is a branch or tag, and could also begin the focus. "
                f'Write `--base {name}` for the one, or `--focus "..."` for the other.'
            )
    return ReviewWords(revisions, [word for word in names if word not in revisions] + rest)


def is_name(root: Path, word: str) -> bool:
    """Whether a word is a path or a revision."""
    return 0 < len(word) <= MAX_NAME and (_is_path(root, word) or _is_revision(root, word))


def paths_among(root: Path, names: Sequence[str]) -> list[str]:
    return [name for name in names if os.path.lexists(name) or not _is_revision(root, name)]


def add_names(root: Path, wanted: ReviewTarget, names: Sequence[str]) -> ReviewTarget:
    """Return what the options ask for, together with what these names say."""
    revisions = [name for name in names if _is_revision(root, name)]
    for name in revisions:
        if _is_path(root, name):
            raise RoError(
                f"`{name}` is both a revision and a path. Write `--base {name}` or `--path {name}`."
            )
    if len(revisions) > 1:
        raise RoError(f"Give one revision, or a range such as {revisions[0]}..{revisions[1]}.")
    paths = target.relative_paths(root, paths_among(root, names))
    wanted = wanted._replace(paths=[*wanted.paths, *paths])
    if not revisions:
        return wanted

    named = _parse_revision(root, revisions[0])
    options = {"--base": wanted.base, "--commit": wanted.commit, "--pr": wanted.pr}
    given = [option for option, value in options.items() if value is not None]
    if wanted.scope != "auto" and (named.commit or named.head):
        given.append(f"--scope {wanted.scope}")
    if given:
        raise RoError(
            f"`{revisions[0]}` and {given[0]} name different changes. "
            "Give one, and any focus with --focus."
        )
    return wanted._replace(base=named.base, commit=named.commit, head=named.head)


def paths_miss_the_change(root: Path, subject: Subject) -> bool:
    """Whether there is a change, and all of it lies outside the subject's paths."""
    return target.is_empty(root, subject) and not target.is_empty(root, subject._replace(paths=()))


def paths_as_focus(words: Sequence[str], focus: str, subject: Subject) -> str:
    """Add paths that miss the change to the focus. A plain word such as `tests` was a topic."""
    if not all(_PLAIN_WORD.fullmatch(word) for word in words):
        raise RoError(
            f"Nothing has changed in {subject.title}, but other files have. {_FOCUS_ADVICE}"
        )
    return " ".join([*words, focus]).strip()


def refuse_focus_on_nothing(root: Path, subject: Subject) -> None:
    """Refuse a focus where nothing has changed. It is most likely a name that git does not know."""
    if subject.focus and target.is_empty(root, subject):
        raise RoError(
            f"`{subject.focus[:60]}` was taken as the focus, and {subject.title} has no changes. "
            "If it names a branch, check the name or fetch it first."
        )


def _are_more_names(root: Path, names: Sequence[str], more: Sequence[str]) -> bool:
    """Whether the words after `names` are names too.

    One may be a file that is not here. Whether the change has it is checked later.
    """
    unknown = [word for word in more if not (is_name(root, word) or _is_in_a_folder(word))]
    if not unknown:
        return True
    if not names and len(unknown) == len(more):
        return False
    return all(len(word) <= MAX_NAME and _FILE_NAME.fullmatch(word) for word in unknown)


def _refuse_unknown_revision(root: Path, focus: Sequence[str]) -> None:
    """Keep a mistyped name from becoming the focus of a review of something else."""
    first, *more = " ".join(focus)[:MAX_NAME].split() or [""]
    pull = _PULL_REQUEST.fullmatch(first)
    if pull and not more:
        raise RoError(f"For a pull request, write `--pr {pull[1] or pull[2]}`. {_FOCUS_ADVICE}")
    is_lone_revision = not more and _LONE_REVISION.fullmatch(first) and not _is_in_a_folder(first)
    if not (is_lone_revision or _REVISION.fullmatch(first)):
        return
    if _is_revision(root, first):
        raise RoError(f"To review `{first}`, put it outside the quotes. {_FOCUS_ADVICE}")
    raise RoError(f"There is no commit, branch, file or folder `{first}`. {_FOCUS_ADVICE}")


def _parse_revision(root: Path, word: str) -> ReviewTarget:
    ends = _range_ends(word)
    if ends:
        return ReviewTarget(base=_add_remote(root, ends[0]), head=_add_remote(root, ends[1]))
    if word in ("HEAD", "@"):
        raise RoError(
            f"`{word}` could be the last commit (--commit HEAD) "
            "or the work since then (--uncommitted)."
        )
    name = _add_remote(root, word)
    commit = git_cache.find_commit(root, name) or ""
    if commit.startswith(name):
        return ReviewTarget(commit=name)
    if name == git_cache.current_branch(root):
        return ReviewTarget()
    if git_cache.merge_base(root, name, "HEAD") != commit and _is_branch_to_review(root, name):
        return ReviewTarget(base="HEAD", head=name)
    return ReviewTarget(base=name)


def _is_branch_to_review(root: Path, name: str) -> bool:
    """Whether a branch with commits that HEAD lacks is what to review, and not HEAD's base."""
    current = git_cache.current_branch(root)
    main = base_branch.main_branch_name(root)
    short_name = name.rpartition("/")[2]
    if short_name == main:
        return False
    if current == main:
        return True
    if short_name in _LONG_LIVED_BRANCHES:
        return False
    if current in _LONG_LIVED_BRANCHES:
        return True
    candidates = (main, base_branch.find_default_base(root))
    mains = [base for base in candidates if base and git_cache.find_commit(root, base)]
    if base_branch.count_commits_beyond(root, name, *mains):
        return False
    if clones.has_edits(root):
        raise RoError(
            f"`{name}` could be that branch's commits (HEAD..{name}) "
            f"or the work here (--base {name})."
        )
    return True


def _names_the_default_change(root: Path, name: str) -> bool:
    """Whether naming this revision takes what would be reviewed anyway."""
    return name in (git_cache.current_branch(root), base_branch.main_branch_name(root))


@git_cache.cached
def _add_remote(root: Path, name: str) -> str:
    """Put its remote before a branch that only the remote has, as `git switch` does."""
    if git_cache.find_commit(root, name) or not object_store.is_repository(root):
        return name
    for remote in dict.fromkeys(["origin", *git.run_text(root, "remote").split()]):
        if git_cache.find_commit(root, f"refs/remotes/{remote}/{name}"):
            return f"{remote}/{name}"
    return name


def _range_ends(word: str) -> list[str]:
    """Return the two ends of a range such as `a..b`, or nothing for another word."""
    found = _RANGE.fullmatch(word)
    if found:
        return [end or "HEAD" for end in found.groups()]
    return []


def _is_revision(root: Path, word: str) -> bool:
    if not re.fullmatch(r"[^\s\0:]+", word):
        return False
    ends = _range_ends(word)
    if ends:  # one mistyped end is an error later, not a focus
        typed = [end for end in ends if end in word]
        return any(git_cache.find_commit(root, _add_remote(root, end)) for end in typed)
    commit = git_cache.find_commit(root, _add_remote(root, word))
    if commit and commit.startswith(word):  # `added` may happen to begin a commit's id
        return bool(_COMMIT_ID.fullmatch(word))
    return bool(commit)


@git_cache.cached
def _is_path(root: Path, word: str) -> bool:
    """Whether a word names a file or folder, even one that the branch has deleted."""
    if word == "-" or "\0" in word:
        return False
    if os.path.lexists(word):
        return True
    if not object_store.is_repository(root) or not Path(os.path.abspath(word)).is_relative_to(root):
        return False
    return _is_in_commit("HEAD", word) or _is_in_commit(base_branch.find_fork_point(root), word)


def _is_in_commit(commit: str | None, path: str) -> bool:
    if not commit:
        return False
    command = ("--literal-pathspecs", "ls-tree", commit, "--", path)
    return bool(git.run(Path.cwd(), *command, ok=(0, 128)))


def _is_in_a_folder(word: str) -> bool:
    if len(word) > MAX_NAME or len(word.split()) != 1:
        return False
    return os.path.isdir(os.path.dirname(word).lstrip("/")) or word.startswith(("./", "../"))
