"""Copying dependencies where macOS's `cp -c` cannot clone."""

from types import SimpleNamespace

from ro.snapshots import dependencies


def test_a_clone_that_fails_halfway_is_replaced_by_a_plain_copy(world, monkeypatch):
    world.write("packages/a/index.js", "a")
    (world.project / "packages/link").symlink_to("a")
    world.program(
        "cloning",
        'mkdir "$3"; touch "$3/half"; echo "cp: clonefile failed: Cross-device link"; exit 1',
    )
    cloning, plain = dependencies._MACOS_COPIES
    monkeypatch.setattr(dependencies, "_MACOS_COPIES", (("cloning", *cloning[1:]), plain))
    monkeypatch.setattr(dependencies, "sys", SimpleNamespace(platform="darwin"))
    target = world.base / "copy"
    assert dependencies._copy(world.project / "packages", target).code == 0
    assert sorted(path.name for path in target.iterdir()) == ["a", "link"]
    assert (target / "link").is_symlink() and (target / "a/index.js").read_text() == "a"
