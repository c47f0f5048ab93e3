"""What the user's index can tell us about their files without our reading them."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ro import files
from ro.workspace import git, scan, trees
from ro.workspace.shadow import Shadow, borrowing

# Up to this many tracked files we look at each small one ourselves, which also catches permissions such as 600.
MAX_FILES_CHECKED_SINGLY = 1000
MAX_BYTES_CHECKED_SINGLY = 2**18
_CONVERTING = rb"[ \t](text|eol|crlf|ident|filter|working-tree-encoding)\b"
_SUBMODULE_MODE = trees.SUBMODULE.to_bytes(4)
_LIST = ("ls-files", "-z", "--stage", "-v")


class Staged(NamedTuple):
    tree: str | None
    doubtful: dict[
        str, tuple[int, str]
    ]  # files that may differ from their entry although git sees no change


@contextmanager
def private_copy(shadow: Shadow) -> Iterator[dict[str, str]]:
    """The environment in which git, in the user's repository, works on a copy of the index and writes to the shadow."""
    assert shadow.user_index and shadow.user_objects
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
    cache = f"staged-{files.key_for(shadow.root)}"  # nested repositories share the project's shadow
    known, tree, doubtful = shadow.load(cache, (None, None, {}))
    if known == current:
        return Staged(tree, doubtful)
    with (
        private_copy(shadow) as env,
        git.started(shadow.root, "write-tree", "--missing-ok", env=env) as writing,
    ):
        listing = b"\0" + git.run(shadow.root, *_LIST, env=env)
        doubtful = _doubtful(shadow, listing, env)
        tree = git.finish(writing, ok=(0, 128)).decode().strip() or write_tree(shadow, env)
    shadow.save(cache, (current, tree, doubtful))
    return Staged(tree, doubtful)


def submodules(shadow: Shadow, env: Mapping[str, str]) -> list[str]:
    """Those in a private index. Git is asked only if the file holds their mode somewhere, or is split."""
    try:
        data = Path(env["GIT_INDEX_FILE"]).read_bytes()
    except FileNotFoundError:
        return []
    assert shadow.user_index
    if _SUBMODULE_MODE not in data and not any(shadow.user_index.parent.glob("sharedindex.*")):
        return []
    return list(_rows(b"\0" + git.run(shadow.root, *_LIST, env=env), rb"(?=. 160000)"))


def write_tree(shadow: Shadow, env: Mapping[str, str]) -> str:
    """The tree of a private index. A file with an open conflict counts as our side of it."""
    rows = [
        row.split("\t", 1)
        for row in git.split(git.run(shadow.root, "ls-files", "-z", "--unmerged", env=env))
    ]
    if rows:
        removed = [f"0 {'0' * len(fields.split()[1])}\t{path}" for fields, path in rows]
        ours = [f"{fields[:-2]}\t{path}" for fields, path in rows if fields.endswith(" 2")]
        git.run(
            shadow.root,
            "update-index",
            "-z",
            "--index-info",
            stdin=git.join(removed + ours),
            env=env,
        )
    return git.text(shadow.root, "write-tree", "--missing-ok", env=env)


def _doubtful(shadow: Shadow, listing: bytes, env: Mapping[str, str]) -> dict[str, tuple[int, str]]:
    doubtful, count = {}, listing.count(b"\0") - 1
    if count <= MAX_FILES_CHECKED_SINGLY:
        doubtful = {
            path: row for path, row in _rows(listing).items() if _is_small(f"{shadow.root}/{path}")
        }
        if len(doubtful) == count:
            return doubtful
    doubtful |= _rows(
        listing, rb"(?!H 1[02])"
    )  # assume-unchanged and skip-worktree files, conflicts and submodules
    if conversions := _conversions(shadow, listing):
        doubtful |= _rows(_resized(shadow, listing, env))
    if b"filter" in conversions:  # a filter may keep the size
        doubtful |= _rows(
            b"\0" + git.run(shadow.root, *_LIST, "--", ".", ":(exclude,attr:!filter)", env=env)
        )
    return doubtful


def _is_small(path: str) -> bool:
    try:
        return os.lstat(path).st_size <= MAX_BYTES_CHECKED_SINGLY
    except OSError:
        return True


def _rows(listing: bytes, condition: bytes = b"") -> dict[str, tuple[int, str]]:
    """A side of a conflict gets no id, since it is not what the staged tree holds."""
    found = re.findall(rb"\0%s. (\d+) (\w+) (\d)\t([^\0]+)" % condition, listing)
    return {
        os.fsdecode(path): (int(mode, 8), oid.decode() * (stage == b"0"))
        for mode, oid, stage, path in found
    }


def _conversions(shadow: Shadow, listing: bytes) -> set[bytes]:
    """The settings and attributes in use that can make a file differ from what git stores for it."""
    assert shadow.user_objects
    asked = ("config", "-z", "--type=path", "--get-regexp", r"^core\.(autocrlf|attributesfile)$")
    settings = dict(
        row.partition("\n")[::2] for row in git.split(git.run(shadow.root, *asked, ok=(0, 1)))
    )
    personal = os.path.join(
        os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/attributes"
    )
    sources = {".gitattributes", settings.get("core.attributesfile", personal)}
    sources.add(str(shadow.user_objects.with_name("info") / "attributes"))
    for match in re.finditer(rb"/\.gitattributes\0", listing):
        row = listing[listing.rindex(b"\0", 0, match.start()) : match.end() - 1]
        sources.add(os.fsdecode(row.split(b"\t", 1)[1]))
    rules = b"\n".join(
        (shadow.root / path).read_bytes() for path in sources if os.path.isfile(shadow.root / path)
    )
    return {
        *re.findall(_CONVERTING, rules),
        *([b"crlf"] if settings.get("core.autocrlf", "false") != "false" else []),
    }


def _resized(shadow: Shadow, listing: bytes, env: Mapping[str, str]) -> bytes:
    """The rows whose size on disk, which the index records, is not that of their blob: line ends and encodings."""
    from concurrent.futures import ThreadPoolExecutor

    rows = listing.split(b"\0")[1:-1]
    with ThreadPoolExecutor() as pool:
        details = pool.submit(git.run, shadow.root, "ls-files", "-z", "--debug", env=env)
        start = len(b"H 100644 ")
        end = rows[0].index(b" ", start)
        oids = b"\n".join([row[start:end] for row in rows])
        stored = pool.submit(
            shadow.run, "cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=oids
        )
        on_disk = re.findall(rb"\n  size: (\d+)\tflags: ", details.result())
    sizes = zip(rows, on_disk, stored.result().splitlines(), strict=True)
    return b"".join([b"\0" + row for row, first, second in sizes if first != second])


def changed(output: bytes) -> dict[str, tuple[int, str]]:
    """The entries that `git diff-files --raw` named."""
    return {path: old or (trees.FILE, "") for path, old, _ in trees.parse_raw(output)}
