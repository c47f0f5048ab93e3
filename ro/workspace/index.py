"""What the user's index can tell us about their files without our reading them."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ro.workspace import git, scan, trees
from ro.workspace.shadow import Shadow, borrowing

# Up to this many tracked files we look at each one ourselves, which also catches permissions such as 600.
MAX_FILES_CHECKED_SINGLY = 1000
_CONVERTING = rb"(?m)^[^#\n]*\s(?:text|eol|crlf|ident|filter|working-tree-encoding)\b"


class Staged(NamedTuple):
    tree: str | None
    doubtful: dict[str, tuple[int, str]]  # files that may differ from their entry although git sees no change


@contextmanager
def private_copy(shadow: Shadow) -> Iterator[dict[str, str]]:
    """The environment in which git, in the user's repository, works on a copy of the index and writes to the shadow."""
    assert shadow.user_index
    with shadow.scratch() as copy:
        with suppress(FileNotFoundError), open(shadow.user_index, "rb") as original:
            copy.write_bytes(original.read())
            # Git rereads the files that are as young as the index, so the copy must be no younger.
            os.utime(copy, ns=(os.fstat(original.fileno()).st_mtime_ns,) * 2)
        yield {
            "GIT_INDEX_FILE": str(copy),
            "GIT_OBJECT_DIRECTORY": str(shadow.folder / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": os.fsdecode(borrowing(shadow.user_objects)),
        }


def version(shadow: Shadow) -> tuple[int, ...]:
    """A value that changes whenever the user's index does."""
    assert shadow.user_index
    try:
        return scan.version_of(shadow.user_index.stat())
    except FileNotFoundError:
        return ()


def staged(shadow: Shadow, current: tuple[int, ...]) -> Staged:
    """Worked out once for each version of the index."""
    known, tree, doubtful = shadow.load("staged", (None, None, {}))
    if known == current:
        return Staged(tree, doubtful)
    with private_copy(shadow) as env, git.started(shadow.root, "write-tree", "--missing-ok", env=env) as writing:
        listing = b"\0" + git.run(shadow.root, "ls-files", "-z", "--stage", "-v", env=env)
        doubtful = _doubtful(shadow, listing)
        tree = git.finish(writing, ok=(0, 128)).decode().strip() or write_tree(shadow, env)
    shadow.save("staged", (current, tree, doubtful))
    return Staged(tree, doubtful)


def write_tree(shadow: Shadow, env: Mapping[str, str]) -> str:
    """The tree of a private index. A file with an open conflict counts as our side of it."""
    rows = [row.split("\t", 1) for row in git.split(git.run(shadow.root, "ls-files", "-z", "--unmerged", env=env))]
    if rows:
        removed = [f"0 {'0' * len(fields.split()[1])}\t{path}" for fields, path in rows]
        ours = [f"{fields[:-2]}\t{path}" for fields, path in rows if fields.endswith(" 2")]
        git.run(shadow.root, "update-index", "-z", "--index-info", stdin=git.join(removed + ours), env=env)
    return git.text(shadow.root, "write-tree", "--missing-ok", env=env)


def _doubtful(shadow: Shadow, listing: bytes) -> dict[str, tuple[int, str]]:
    if listing.count(b"\0") - 1 <= MAX_FILES_CHECKED_SINGLY:
        return _rows(listing)
    # Assume-unchanged and skip-worktree files, conflicts and submodules.
    doubtful = _rows(listing, rb"(?!H 1[02])")
    if _may_convert(shadow, listing):
        doubtful |= _converted(shadow, _rows(listing, rb"(?=H 10)"))
    return doubtful


def _rows(listing: bytes, condition: bytes = b"") -> dict[str, tuple[int, str]]:
    """A side of a conflict gets no id, since it is not what the staged tree holds."""
    found = re.findall(rb"\0%s. (\d+) (\w+) (\d)\t([^\0]+)" % condition, listing)
    return {os.fsdecode(path): (int(mode, 8), oid.decode() * (stage == b"0")) for mode, oid, stage, path in found}


def _may_convert(shadow: Shadow, listing: bytes) -> bool:
    """Whether a setting or an attribute can make a file differ from what git stores for it."""
    assert shadow.user_objects
    asked = ("config", "-z", "--type=path", "--get-regexp", r"^core\.(autocrlf|attributesfile)$")
    settings = dict(row.partition("\n")[::2] for row in git.split(git.run(shadow.root, *asked, ok=(0, 1))))
    if settings.get("core.autocrlf", "false") != "false":
        return True
    personal = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/attributes")
    sources = {".gitattributes", settings.get("core.attributesfile", personal)}
    sources.add(str(shadow.user_objects.with_name("info") / "attributes"))
    for match in re.finditer(rb"/\.gitattributes\0", listing):
        row = listing[listing.rindex(b"\0", 0, match.start()) : match.end() - 1]
        sources.add(os.fsdecode(row.split(b"\t", 1)[1]))
    found = [shadow.root / source for source in sources]
    return any(re.search(_CONVERTING, path.read_bytes()) for path in found if os.path.isfile(path))


def _converted(shadow: Shadow, rows: dict[str, tuple[int, str]]) -> dict[str, tuple[int, str]]:
    """Line ends and encodings show in a file's size. A filter may not."""
    asked = ("ls-files", "-z", "--", ".", ":(exclude,attr:!filter)")
    with git.started(shadow.root, *asked) as filtering:
        oids = "".join(f"{oid}\n" for _, oid in rows.values()).encode()
        sizes = shadow.run("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=oids).splitlines()
        converted = set(git.split(git.finish(filtering)))
    for path, size in zip(rows, sizes, strict=True):
        with suppress(OSError):
            if b"%d" % os.lstat(f"{shadow.root}/{path}").st_size != size:
                converted.add(path)
    return {path: row for path, row in rows.items() if path in converted}


def changed(output: bytes) -> dict[str, tuple[int, str]]:
    """The entries that `git diff-files --raw` named."""
    return {path: old or (trees.FILE, "") for path, old, _ in trees.parse_raw(output)}
