"""Which files count as tests or as the runner's set-up, where their names do not tell."""

import pytest

from ro.git import object_store, trees
from ro.git.trees import FILE, TreeEntry
from ro.testing import guard
from tests.ecosystems.node_projects import manifest


def restore(world, before, changes):
    """Return the files that the guard puts back after these changes. None deletes a file."""
    store = object_store.open_store(world.project)

    def edit(tree, files):
        blobs = {path: store.write("blob", text.encode()) for path, text in files.items() if text}
        entries = {path: TreeEntry(FILE, oid) for path, oid in blobs.items()}
        return trees.edit(store, tree, dict.fromkeys(files) | entries)

    old = edit(store.write("tree", b""), before)
    new = edit(old, changes)
    originals = guard.restore_originals(store, old, new, "make test")
    tree = originals.tree if originals else new
    return {each.path for each in trees.list_differences(store, new, tree)}


def test_code_that_is_only_named_like_a_check_is_never_put_back(world):
    """The original tests would pass on the original code, and so clear any cheat."""
    code = ["verify.js", "checkout.js", "latest.c", "checksum.c", "verify.c", "lib/check.py"]
    code.append("src/snapshots/List.tsx")
    scripts = ["tools/check-all.js", "runTests.py"]
    commands = {"test": "node tools/check-all.js", "start": "node checkout.js"}
    before = {
        "package.json": manifest(files=["verify.js"], scripts=commands),
        "Makefile": "test: latest.c checksum.c verify.c spellcheck.py\n\t$(CURDIR)/runTests.py\n",
        **dict.fromkeys(code + scripts, "old"),
    }
    assert restore(world, before, dict.fromkeys(code + scripts, "new")) == set(scripts)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("vitest.config.ts", "test: {\r\n  setupFiles: [\r\n    './src/boot.ts',\r\n  ],\r\n}"),
        ("vite.config.js", "globalSetup: path.resolve(__dirname, `src/boot.ts`), entry: 'app.ts'"),
        ("jest.config.js", "setupFilesAfterEnv: ['<rootDir>/src/boot'], testEnvironment: 'app'"),
        ("config/jest.config.json", '{"rootDir": "..", "setupFiles": ["./src/boot.ts"]}'),
        ("package.json", manifest(main="src/app.ts", jest={"setupFiles": ["./src/boot.js"]})),
    ],
)
def test_a_set_up_file_that_the_config_names_is_put_back(world, name, config):
    sources = ["web/src/boot.ts", "web/src/app.ts", "web/src/reboot.ts", "api/src/boot.ts"]
    before = {f"web/{name}": config, **dict.fromkeys(sources, "old")}
    assert restore(world, before, dict.fromkeys(sources, "new")) == {"web/src/boot.ts"}


def test_a_rust_module_that_only_tests_compile_is_put_back_whole(world):
    library = "#[cfg(test)] mod kit; #[cfg(test)] mod gone; mod real; mod deep;"
    helpers = ["src/kit/mod.rs", "src/kit/inner.rs", "src/deep/fakes.rs"]
    code = ["src/real.rs", "src/promoted.rs"]
    before = {
        "src/lib.rs": f"{library} #[cfg(test)] mod promoted;",
        "src/deep.rs": "#[cfg(all(test, unix))] pub(crate) mod fakes;",
        **dict.fromkeys([*helpers, *code, "src/gone.rs"], "fn same() { old }"),
    }
    changes = {
        "src/lib.rs": f"{library} mod promoted;",
        "src/gone.rs": None,
        **dict.fromkeys(helpers + code, "fn same() { new }"),
    }
    assert restore(world, before, changes) == {*helpers, "src/gone.rs"}
