"""Telling the words that name a change (`main`, `HEAD~1`, `a..b`, a path) from those of a focus."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ro import git
from ro.errors import RoError
from ro.git import object_store, revisions
from ro.review import bases, clones, target
from ro.review.subject import Subject
from ro.runs.requests import ReviewTarget

MAX_NAME = 1024
_PLAIN = re.compile(r"[^\W\d_]+")  # could as well be a word of a sentence
_COMMIT_ID = re.compile(r"[0-9a-f]{7,64}")
_RANGE = re.compile(r"([^\s./]\S*?)?\.\.\.?([^\s./]\S*)?")
_FILE = re.compile(r"\S*\w\.[A-Za-z]\w{0,9}")
# What no sentence is likely to begin with; and what, by itself, is unlikely to be a focus.
_REVISION = re.compile(
    r"(origin|upstream|refs)/\S+|HEAD[~^@]\S*|\S+~\d+|\S*@\{\S+\}|[\w/-]+\.\.\.?HEAD"
)
_LONE_REVISION = re.compile(
    r"main|master|(feat|feature|fix|bugfix|hotfix|release|chore)/\S+|v\d+(\.\d+)+|[\w/-]+\.\.\.?[\w/-]+"
    r"|(?=\D*\d)[0-9a-f]{7,64}"
)
_PULL_REQUEST = re.compile(r"#?(\d{1,6})|https?://\S+/pull/(\d+)\S*")
_LONG_LIVED = ("develop", "development", "dev")
_AS_FOCUS = "If it is the focus, use --focus."


def split(root: Path, words: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words that name a change, and the focus. Paths narrow the change only if no sentence goes on from them."""
    count = next((at for at, word in enumerate(words) if not is_a_name(root, word)), len(words))
    names, rest = list(words[:count]), list(words[count:])
    if not rest:
        return names, rest
    _refuse_unknown_revision(root, rest)
    is_set_apart = rest[-1] == "-" or (" " in rest[-1] and not is_a_name(root, rest[-1]))
    listed, focus = (words[:-1], rest[-1:]) if is_set_apart else (words, [])
    if _is_a_list(root, names, listed[count:]):
        return list(listed), focus
    named = [name for name in names if _is_revision(root, name)]
    if unclear := [
        name for name in named if _PLAIN.fullmatch(name) and not _is_whole_change(root, name)
    ]:
        raise RoError(
            f"`{unclear[0]}` is a branch or tag, and could also begin the focus. "
            f'Write `--base {unclear[0]}` for the one, or `--focus "..."` for the other.'
        )
    named = [name for name in named if not _PLAIN.fullmatch(name)]
    return named, [word for word in names if word not in named] + rest


def is_a_name(root: Path, word: str) -> bool:
    return 0 < len(word) <= MAX_NAME and (_is_path(root, word) or _is_revision(root, word))


def paths_among(root: Path, names: Sequence[str]) -> list[str]:
    return [name for name in names if os.path.lexists(name) or not _is_revision(root, name)]


def applied(root: Path, names: Sequence[str], wanted: ReviewTarget) -> ReviewTarget:
    """What the options ask for, together with what these names say."""
    paths = paths_among(root, names)
    named = [name for name in names if _is_revision(root, name)]
    if both := [name for name in named if _is_path(root, name)]:
        raise RoError(
            f"`{both[0]}` is both a revision and a path. Write `--base {both[0]}` or `--path {both[0]}`."
        )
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
        raise RoError(
            f"`{named[0]}` and {given[0]} name different changes. Give one, and any focus with --focus."
        )
    return wanted._replace(base=found.base, commit=found.commit, head=found.head)


def misses_the_change(root: Path, subject: Subject) -> bool:
    """Whether there is a change, and all of it lies outside the subject's paths."""
    return target.is_empty(root, subject) and not target.is_empty(root, subject._replace(paths=()))


def as_focus(words: Sequence[str], focus: str, subject: Subject) -> str:
    """For paths that miss the change. A plain word such as `tests` was meant as a topic, then."""
    if not all(map(_PLAIN.fullmatch, words)):
        raise RoError(f"Nothing has changed in {subject.title}, but other files have. {_AS_FOCUS}")
    return " ".join([*words, focus]).strip()


def require_a_change(root: Path, subject: Subject) -> None:
    """A focus on nothing is most likely a name that git does not know."""
    if subject.focus and target.is_empty(root, subject):
        raise RoError(
            f"`{subject.focus[:60]}` was taken as the focus, and {subject.title} has no changes. "
            "If it names a branch, check the name or fetch it first."
        )


def _is_a_list(root: Path, names: Sequence[str], more: Sequence[str]) -> bool:
    """Whether these further words are names too. The change decides later whether it has a file that is not here."""
    unknown = [word for word in more if not (is_a_name(root, word) or _is_in_a_folder(word))]
    is_anchored = bool(names) or len(unknown) < len(more)
    return not unknown or (
        is_anchored and all(len(word) <= MAX_NAME and _FILE.fullmatch(word) for word in unknown)
    )


def _refuse_unknown_revision(root: Path, focus: Sequence[str]) -> None:
    """A mistyped name must not become the focus of a review of something else."""
    first, *more = " ".join(focus)[:MAX_NAME].split() or [""]
    if not more and (pull := _PULL_REQUEST.fullmatch(first)):
        raise RoError(f"For a pull request, write `--pr {pull[1] or pull[2]}`. {_AS_FOCUS}")
    if _REVISION.fullmatch(first) or (
        not more and _LONE_REVISION.fullmatch(first) and not _is_in_a_folder(first)
    ):
        if _is_revision(root, first):
            raise RoError(f"To review `{first}`, put it outside the quotes. {_AS_FOCUS}")
        raise RoError(f"There is no commit, branch, file or folder `{first}`. {_AS_FOCUS}")


def _of_revision(root: Path, word: str) -> ReviewTarget:
    if ends := _ends(word):
        return ReviewTarget(base=_known_as(root, ends[0]), head=_known_as(root, ends[1]))
    if word in ("HEAD", "@"):
        raise RoError(
            f"`{word}` could be the last commit (--commit HEAD) or the work since then (--uncommitted)."
        )
    word = _known_as(root, word)
    commit = revisions.find_commit(root, word) or ""
    if commit.startswith(word):
        return ReviewTarget(commit=word)
    if word == revisions.current_branch(root):
        return ReviewTarget()
    if revisions.merge_base(root, word) != commit and _is_the_work(root, word):
        return ReviewTarget(base="HEAD", head=word)
    return ReviewTarget(base=word)


def _is_the_work(root: Path, name: str) -> bool:
    """For a branch with commits that HEAD lacks: whether it is what to review, and not the base of what is here."""
    branch, main, plain = (
        revisions.current_branch(root),
        bases.main_name(root),
        name.rpartition("/")[2],
    )
    if plain == main:
        return False
    if branch == main:
        return True
    if plain in (*bases.MAIN_NAMES, *_LONG_LIVED):
        return False
    if branch in (*bases.MAIN_NAMES, *_LONG_LIVED):
        return True
    mains = [
        known
        for known in (main, bases.default(root))
        if known and revisions.find_commit(root, known)
    ]
    if bases.commits_beyond(root, name, *mains):
        return False
    if clones.has_edits(root):
        raise RoError(
            f"`{name}` could be that branch's commits (HEAD..{name}) or the work here (--base {name})."
        )
    return True


def _is_whole_change(root: Path, name: str) -> bool:
    """Whether naming this revision takes what would be reviewed anyway."""
    return name in (revisions.current_branch(root), bases.main_name(root))


def _known_as(root: Path, name: str) -> str:
    """As for `git switch`, a branch that only the remote has goes by its plain name."""
    if revisions.find_commit(root, name) or not object_store.is_repository(root):
        return name
    remotes = dict.fromkeys(["origin", *git.run_text(root, "remote").split()])
    found = (
        f"{remote}/{name}"
        for remote in remotes
        if revisions.find_commit(root, f"refs/remotes/{remote}/{name}")
    )
    return next(found, name)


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
    """A file that the branch deleted counts."""
    if word == "-" or "\0" in word:
        return False
    if os.path.lexists(word):
        return True
    if not object_store.is_repository(root) or not Path(os.path.abspath(word)).is_relative_to(root):
        return False

    def is_in(commit: str | None) -> bool:
        return bool(
            commit
            and git.run(
                Path.cwd(), "--literal-pathspecs", "ls-tree", commit, "--", word, ok=(0, 128)
            )
        )

    return is_in("HEAD") or is_in(bases.fork(root))


def _is_in_a_folder(word: str) -> bool:
    if len(word) > MAX_NAME or len(word.split()) != 1:
        return False
    return os.path.isdir(os.path.dirname(word).lstrip("/")) or word.startswith(("./", "../"))
