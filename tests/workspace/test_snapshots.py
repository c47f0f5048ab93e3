from ro.workspace import snapshots


def test_changes_and_diff(world):
    world.commit({"a.txt": "one\n", "dir/b.txt": "two\n", ".gitignore": ".env\n"})
    before = snapshots.take(world.project)
    assert before.tree == world.git("rev-parse", "HEAD^{tree}").strip()
    world.write("a.txt", "uno\n")
    world.write("new/deep/c.txt", "three\n")
    world.write(".env", "secret\n")
    (world.project / "dir/b.txt").unlink()
    after = snapshots.take(world.project)
    snapshots.keep(world.project, "run", before.tree, after.tree)
    snapshots.prune(1000, 10**9)
    assert snapshots.changes(world.project, before.tree, after.tree) == [
        ("a.txt", "modified"),
        ("dir/b.txt", "deleted"),
        ("new/deep/c.txt", "added"),
    ]
    assert b"-one\n+uno\n" in b"".join(snapshots.diff(world.project, before.tree, after.tree))
