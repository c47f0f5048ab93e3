"""Generated homes and histories, and a failure or a kill at every step."""

import itertools
import os
import shutil
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ro.install import block, sync
from tests.install.homes import (
    HOOKS,
    RULE,
    append,
    codex_os,
    described,
    empty_hosts,
    host_tree,
    link,
    live_in,
    tree,
)

PIECES = ["text", "世界", "\n", "\r\n", "\r", "\ufeff", " ", "<!-- a comment -->", "```", "\udce9"]
texts = st.lists(st.sampled_from(PIECES), max_size=8).map(
    lambda parts: "".join(parts).encode(errors="surrogateescape")
)
INSTRUCTIONS = (".codex/AGENTS.md", ".claude/CLAUDE.md")
EDITABLE = (
    *INSTRUCTIONS,
    ".claude/agents/writer.md",
    ".codex/agents/ro/writer.toml",
    ".codex/skills/notai/SKILL.md",
)
steps = st.one_of(
    st.tuples(
        st.sampled_from(["install", "uninstall"]), st.sampled_from([[], [], ["codex"], ["claude"]])
    ),
    st.tuples(
        st.just("update"),
        st.sampled_from(["rules/a.md", "agents/writer.md", "skills/notai/SKILL.md"]),
    ),
    st.tuples(
        st.sampled_from(["append", "prepend", "insert", "save anew"]), st.sampled_from(EDITABLE)
    ),
)


@settings(max_examples=300)
@given(texts, texts)
def test_a_block_comes_out_as_it_went_in(data, later):
    joined = block.put_block(data, b"one\n")
    assert joined.startswith(data) and block.put_block(joined, b"one\n") == joined
    assert block.remove_block(block.put_block(joined, b"two\nlines\n")) == data
    rest = block.remove_block(joined + later)
    assert rest.startswith(data) and rest.endswith(later) and len(rest) <= len(data + later) + 2


def start_afresh(world):
    shutil.rmtree(world.home)
    world.home.mkdir()


def edit(file, how, words):
    data = file.read_bytes() if file.exists() else b""
    if how == "save anew":  # as editors do that write a new file and rename it
        file.unlink(missing_ok=True)
    at = {"prepend": 0, "insert": data.find(b"\n", len(data) // 2) + 1}.get(how, len(data))
    file.write_bytes(data[:at] + words.encode() + data[at:])


@pytest.mark.slow
@given(
    st.tuples(*[st.tuples(st.sampled_from(["none", "file", "dotfile", "shared"]), texts)] * 2),
    st.booleans(),
    st.lists(steps, max_size=8),
)
def test_no_history_loses_anything(world, instructions, clash, history):
    start_afresh(world)
    empty_hosts(world)
    for name, (form, data) in zip(INSTRUCTIONS, instructions, strict=True):
        if form == "file":
            world.write(world.home / name, data)
        elif form != "none":
            link(
                world.home / name,
                world.write(world.home / "dotfiles" / (name if form == "dotfile" else "all"), data),
            )
    if clash:
        world.write(world.home / ".codex/hooks.json", HOOKS)
        world.write(world.home / ".claude/agents/writer.md", described("writer", "Mine."))
        world.write(world.home / ".codex/skills/notai/SKILL.md", described("notai", "Mine."))
    start, added = host_tree(world), {}

    for number, (action, subject) in enumerate([("install", []), *history, ("uninstall", [])]):
        if action == "update":
            world.write(world.config_dir / subject, f"Version {number}.")
        if action in ("install", "update"):
            chosen = subject if action == "install" else []
            sync.install(chosen)
            assert sync.install(chosen, dry_run=True).plan.changes == []
        elif action == "uninstall":
            sync.uninstall(subject)
        elif (file := world.home / subject).parent.is_dir():
            edit(file, action, words := f"# words {number} of mine\n")
            added[words] = file
        one_host_left = (
            action == "uninstall" and subject
        )  # what it shared with the other stays in the system
        for words, file in added.items():
            places = (
                [file, *(world.data_dir / "system").rglob(file.name)] if one_host_left else [file]
            )
            assert any(
                words.encode() in place.read_bytes() for place in places if place.exists()
            ), (words, file)
        added = {
            words: file
            for words, file in added.items()
            if file.exists() and words.encode() in file.read_bytes()
        }

    end = host_tree(world)
    edited = {
        (world.home / subject).resolve() for action, subject in history if subject in EDITABLE
    }
    assert {path: end.get(path) for path in start.keys() - edited} == {
        p: start[p] for p in start.keys() - edited
    }
    if all(action in ("install", "uninstall", "update") for action, _ in history):
        assert end == start


def interrupted(action, how, step):
    """Run `action` in a child, and kill it or fail it at its `step`th write. "" if it had fewer."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 1, 2, -9)
        return {0: "", 1: "failed", 2: "got by", -9: "killed"}[code]
    writes = itertools.count()

    def hook(event, arguments):
        if event in ("os.rename", "os.symlink", "os.remove", "os.rmdir") and next(writes) == step:
            if how == "kill":
                os.kill(os.getpid(), 9)
            raise OSError("no space left")

    try:
        sys.addaudithook(hook)
        action([])
        os._exit(2 if next(writes) > step else 0)
    except OSError:
        os._exit(1)
    finally:
        os._exit(3)


@pytest.mark.parametrize("stride", [11, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("how", ["kill", "fail"])
@pytest.mark.parametrize("furnish", [live_in, codex_os])
@pytest.mark.parametrize("action", [sync.install, sync.uninstall])
def test_the_next_run_puts_things_right(world, action, furnish, how, stride):
    for step in itertools.count(0, stride):
        start_afresh(world)
        furnish(world)
        start = host_tree(world)
        if action is sync.uninstall:
            sync.install([])
        before = host_tree(world)
        if not (ending := interrupted(action, how, step)):
            break
        if (
            ending == "failed" and host_tree(world) != before
        ):  # only the last step, the record's, leaves it done
            assert action([], dry_run=True).plan.changes == []
        if step % 2:
            assert sync.install([]).plan.conflicts == {}
            assert all(world.read(world.home / name).count(RULE) == 1 for name in INSTRUCTIONS)
        sync.uninstall([])
        assert host_tree(world) == start, step
        assert not (world.data_dir / "system").exists() and not [
            p for p in tree(world.home) if p.suffix == ".tmp"
        ]
    assert step > 40


@pytest.mark.slow
def test_a_kill_while_handing_over_a_file_keeps_its_text(world):
    file = world.home / ".codex/AGENTS.md"
    for step in itertools.count(0, 2):
        start_afresh(world)
        sync.install(["codex"])
        append(file, "mine\n")
        if not interrupted(sync.uninstall, "kill", step):
            break
        sync.uninstall([])
        assert file.read_text() == "mine\n" and not file.is_symlink()
    assert step > 20
