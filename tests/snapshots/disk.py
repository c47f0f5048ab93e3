"""Folders as plain values, and generated ones."""

import os
import shutil
import stat

from hypothesis import strategies as st

from ro.git import revisions

NAMES = st.sampled_from(
    ["a", "b", "a.b", "sp ace", "новый", ":(top)*", "-r", "line\nbreak", "caf\udce9", '"q"\\']
)
CONTENTS = st.sampled_from(
    [b"", b"one\n", b"two\n", b"one\r\n", b"a\r\nb\nc", b"\0\xff\r\n", b"\xef\xbb\xbfx"]
)
FILES = st.tuples(st.sampled_from([0o644, 0o755]), CONTENTS) | st.tuples(
    st.just("link"), st.sampled_from([b"a", b"no"])
)
EDITS = st.lists(
    st.tuples(st.lists(NAMES, min_size=1, max_size=3).map("/".join), st.none() | FILES), max_size=7
)


def state(root, skip=(".git",)):
    """Every file and link below `root`: its permissions and its bytes."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in skip]
        for path in (os.path.join(folder, name) for name in (*folders, *names) if name not in skip):
            mode = os.lstat(path).st_mode
            if stat.S_ISLNK(mode):
                found[os.path.relpath(path, root)] = ("link", os.fsencode(os.readlink(path)))
            elif stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, root)] = (stat.S_IMODE(mode), file.read())
    return found


def edit(root, edits):
    """Set or remove each path, clearing whatever is in its way."""
    for name, wanted in edits:
        path = root / name
        for parent in reversed(path.relative_to(root).parents):
            if (root / parent).is_symlink() or (root / parent).is_file():
                (root / parent).unlink()
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            if wanted[0] == "link":
                path.symlink_to(os.fsdecode(wanted[1]))
            else:
                path.write_bytes(wanted[1])
                path.chmod(wanted[0])


def read_from_tree(root, tree, path):
    with revisions.open_reader(root) as read:
        return read(tree, path)
