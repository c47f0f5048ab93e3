"""Reading the index file, and the files that git converts as it stores them."""

import os
import time

import pytest

from ro.errors import RoError
from ro.git import index_file, revisions
from ro.snapshots import capture, user_index
from tests.snapshots import disk

INDEX_FORMS = {
    "plain": "true",
    "version 4": "git update-index --index-version 4",
    "split": "git config core.splitIndex true; git update-index --split-index",
    "sparse": """git add -A; git commit -qm x; git sparse-checkout init --cone --sparse-index
        git sparse-checkout set near""",
    "SHA-256": "rm -rf .git; git init -q --object-format=sha256",
}
# The attribute, and a file that git stores as something else.
CONVERSIONS = {
    "text=auto": b"one\r\ntwo\r\n",
    "ident": b"$Id: 123 $\n",
    "working-tree-encoding=UTF-16": "text\n".encode("utf-16"),
    "filter=same-size": b"lower\n",
    "filter=pointer": b"a large file\n" * 100,
}


@pytest.fixture(autouse=True)
def large_repository(monkeypatch):
    monkeypatch.setattr(user_index, "MAX_FILES_CHECKED_SINGLY", 0)


def stage(world, files):
    """Stage these files so that git is sure of them, and does not name them as changed."""
    for path, data in files.items():
        world.write(path, data)
        os.utime(world.project / path, (time.time() - 60,) * 2)
    world.git("add", "-A")


def assert_snapshot_is_exact(root):
    tree = capture.take_snapshot(root).tree
    with revisions.open_reader(root) as read:
        recorded = {path: read(tree, path) for path in revisions.list_files(root, tree)}
    assert recorded == {path: data for path, (_, data) in disk.state(root).items()}


@pytest.mark.parametrize("form", INDEX_FORMS)
def test_converted_files_are_recorded_as_they_are_on_disk(world, form):
    stage(world, {"far/a": b"1\n", "near/a": b"1\n"})
    world.run("sh", "-ec", INDEX_FORMS[form]).expect()
    world.git("config", "filter.same-size.clean", "tr a-z A-Z")
    world.git("config", "filter.pointer.clean", "cksum")
    files = {f"near/{number}": data for number, data in enumerate(CONVERSIONS.values())}
    rules = "".join(f"{number} {attribute}\n" for number, attribute in enumerate(CONVERSIONS))
    stage(world, {"near/.gitattributes": rules, **files})
    for path, data in files.items():
        assert world.git("cat-file", "blob", f":{path}").encode() != data
    assert world.git("diff-files", "--name-only") == ""
    assert_snapshot_is_exact(world.project)


def test_staging_looks_up_only_the_blobs_nearby_and_stays_exact(world, monkeypatch):
    looked_up = []
    compare_sizes = user_index._compare_sizes

    def counting(store, parsed, offsets):
        looked_up.append(len(offsets))
        return compare_sizes(store, parsed, offsets)

    monkeypatch.setattr(user_index, "_compare_sizes", counting)
    files = {f"m/{number:04}": f"{number}\n".encode() for number in range(2000)}
    files |= {path: data.replace(b"\n", b"\r\n") for path, data in list(files.items())[::100]}
    stage(world, {".gitattributes": "* text=auto\n", **files})
    assert_snapshot_is_exact(world.project)
    # The first shifts every other entry. The others change the file but not its blob.
    for path, data in {"a": b"new\r\n", "m/1501": b"1501\r\n", "m/1500": b"1500\n"}.items():
        stage(world, {path: data})
        assert_snapshot_is_exact(world.project)
    assert looked_up[0] == 2001
    assert all(0 < count < 100 for count in looked_up[1:])


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_the_index_file_is_read_as_git_reads_it(world, algorithm):
    world.run("sh", "-ec", f"rm -rf .git; git init -q --object-format={algorithm}").expect()
    oid = world.git("hash-object", "-w", "--stdin", input="x").strip()
    # Every padding, and lengths that outgrow one byte and the whole of their field.
    paths = ["n" * length for length in (*range(1, 10), 255, 256, 257, 4095, 5000)]
    rows = [f"100644 {oid} 0\t{path}" for path in (*paths, "assumed", "skipped")]
    rows += [f"120000 {oid} 0\tlink", f"160000 {oid} 0\tmodule", f"100755 {oid} 2\tconflict"]
    world.git("update-index", "--index-info", input="\n".join(rows) + "\n")
    world.git("update-index", "--assume-unchanged", "assumed")
    world.git("update-index", "--skip-worktree", "skipped")

    parsed = index_file.IndexFile((world.project / ".git/index").read_bytes(), algorithm)
    entries = parsed.read_entries(parsed.offsets)
    listed = [row.split() for row in world.git("ls-files", "--stage").splitlines()]
    expected = {path: (int(mode, 8), blob) for mode, blob, _, path in listed}
    assert entries == expected | {"conflict": (0o100755, "")}
    assert list(parsed.read_entries(parsed.unchecked)) == [
        "assumed",
        "conflict",
        "module",
        "skipped",
    ]


def test_a_damaged_index_is_an_error(world):
    world.commit({"a": "1", "b": "1"})
    path = world.project / ".git/index"
    data = path.read_bytes()
    for size in (5, 12, 70, 100, len(data) - 1):
        with pytest.raises(index_file.UnsupportedIndex):
            index_file.IndexFile(data[:size], "sha1")
    path.write_bytes(b"not an index" * 10)
    with pytest.raises(RoError, match="bad signature"):
        capture.take_snapshot(world.project)
