"""The gate's switch and trust belong to the repository."""

import json

import pytest

from ro import files, store, trust
from ro.gate import switch
from tests.chat.hosts import OBJECTS, Chat, gated

LAYOUTS = {
    "beside": "git worktree add -q ../two; ln -s project ../one",
    "inside": """git worktree add -q .claude/worktrees/x
        ln -s project ../one; ln -s project/.claude/worktrees/x ../two""",
    "bare": """git clone -q --bare . ../r.git; cd ../r.git
        git worktree add -q ../one; git worktree add -q ../two""",
    "submodule": """git init -q ../outer; cd ../outer
        git -c protocol.file.allow=always submodule -q add ../project in
        ln -s outer/in ../one; git -C in worktree add -q ../../two""",
}
SETTINGS = {".ro/config.yaml": "verify: make check\n", ".claude/settings.json": "{}"}


def lay_out(world, layout="beside"):
    world.commit(SETTINGS)
    world.run("sh", "-ec", LAYOUTS[layout]).expect()
    return (world.base / "one").resolve(), (world.base / "two").resolve()


def is_gated(world, folder):
    return world.ro("gate", "status", "--json", cwd=folder).expect().json["enabled"]


def trusted(world, folder):
    return set(
        world.ro("trust", "--dry-run", "--json", cwd=folder).expect().json["trusted"].values()
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_is_set_in_one_worktree_holds_in_the_other(world, layout):
    one, two = lay_out(world, layout)
    world.write(one / ".claude/settings.local.json", "{}")
    assert (is_gated(world, two), trusted(world, two)) == (False, {False})
    world.ro("gate", "on", cwd=one).expect()
    for folder in (one, two) if layout == "bare" else (one,):
        world.ro("trust", cwd=folder).expect()
    assert (is_gated(world, two), trusted(world, two)) == (True, {True})
    assert not is_gated(world, world.base / "tmp")
    world.ro("gate", "off", cwd=two).expect()
    world.ro("trust", "--revoke", cwd=two).expect()
    assert (is_gated(world, one), trusted(world, one), trusted(world, two)) == (
        False,
        {False},
        {False},
    )


def test_the_hooks_hold_a_chat_in_a_linked_worktree(world):
    gated(world, OBJECTS)
    _, two = lay_out(world)
    assert Chat(world, cwd=two / ".ro").say().edit(two / "app.py").stop()["decision"] == "block"


def test_what_was_set_in_a_worktree_outlives_it(world):
    one, two = lay_out(world)
    world.ro("gate", "on", cwd=two).expect()
    world.ro("trust", cwd=two).expect()
    world.git("worktree", "remove", two)
    assert (is_gated(world, one), trusted(world, one)) == (True, {True})


def test_two_contents_are_trusted_side_by_side(world):
    one, two = lay_out(world)
    world.ro("trust").expect()
    for path, content in SETTINGS.items():
        world.write(two / path, content.replace("check", "other").replace("{}", "{ }"))
    assert trusted(world, two) == {False}
    world.ro("trust", cwd=two).expect()
    assert trusted(world, one) == trusted(world, two) == {True}


@pytest.mark.parametrize("made_in", [0, 1], ids=["main", "linked"])
def test_the_records_of_the_first_release_carry_over(world, made_in):
    folders = lay_out(world)
    old = folders[made_in]
    world.write(world.state_dir / "gate/switches.json", json.dumps({str(old): True}, indent=1))
    settings = "5501bb52c05e5a382b1d1e010fa2d176e3610ea76ac8b13d9c04c471c3a1d896"
    for name, digest in (("setting verify", "'make check'"), ("claude", settings)):
        store.query("INSERT INTO trust VALUES (?, ?, ?, 1)", (files.hash_path(old), name, digest))
    assert [(is_gated(world, folder), trusted(world, folder)) for folder in folders] == [
        (True, {True})
    ] * 2
    world.ro("gate", "off", cwd=folders[1 - made_in]).expect()
    world.ro("trust", "--revoke", cwd=folders[1 - made_in]).expect()
    assert [(is_gated(world, folder), trusted(world, folder)) for folder in folders] == [
        (False, {False})
    ] * 2


@pytest.mark.parametrize(
    "claim",
    [
        "echo 'gitdir: ../project/.git/worktrees/two' > .git",
        "ln -s ../project/.git .git",
        (
            "git init -q; mkdir -p .git/worktrees/x; "
            "echo ../../../../project/.git > .git/worktrees/x/gitdir"
        ),
        "git init -q; mkdir .git/worktrees; git config core.worktree ../../project",
        "printf 'gitdir: \\0' > .git",
    ],
)
def test_a_folder_cannot_claim_to_be_a_worktree(world, claim):
    one, _ = lay_out(world)
    item, other = trust.value_item("verify", "make check"), world.base / "download"
    trust.record_answer(one, [item], granted=True)
    switch.set_switch(str(one), True)
    other.mkdir()
    world.run("sh", "-ec", claim, cwd=other).expect()
    assert (
        trust.granted(one, item) and not trust.granted(other, item) and not switch.is_on(str(other))
    )


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_chats_agent_can_list_and_revoke_trust_but_not_grant_it(world, host):
    world.commit(SETTINGS)
    chat = Chat(world, host=host)
    assert "run `ro trust` in a terminal" in chat.ro("trust", "--yes").expect(2).err
    assert "not trusted" in chat.ro("trust", "--dry-run").expect().out
    world.ro("trust").expect()
    chat.ro("trust", "--revoke").expect()
    assert trusted(world, world.project) == {False}
