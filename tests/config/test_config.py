"""Reading, layering and editing the settings."""

import sys

import pytest

from ro.config import settings
from ro.config.setting_types import Setting
from tests.support.fake import Turn


def value(world, key, **options):
    return world.ro("config", "--json", **options).expect().json[key]


def test_flags_beat_the_environment_which_beats_the_project_which_beats_the_user(world):
    assert value(world, "providers") == {"value": ["codex", "claude"], "origin": "default"}
    user = world.configure("# mine\ntimeout: 30m")
    assert value(world, "timeout") == {"value": 1800, "origin": f"{user}:2"}
    project = world.write(".ro/config.yaml", "timeout: 90")
    assert value(world, "timeout") == {"value": 90, "origin": f"{project}:1"}
    assert value(world, "timeout", env={"RO_TIMEOUT": "2h"}) == {
        "value": 7200,
        "origin": "RO_TIMEOUT",
    }
    world.fake("codex", Turn(sleep=600))
    assert (
        "time limit"
        in world.ro("auto", "task", "--timeout", "1s", env={"RO_TIMEOUT": "2h"}).expect(1).err
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# top\nretries: 1  # why\nmodel:\n  claude: 'c'\n",
            "# top\nretries: 1  # why\nmodel:\n  claude: 'c'\n  codex: m\n",
        ),
        ("# only a comment", "# only a comment\nmodel:\n  codex: m\n"),
        ("# windows\r\nModel:\r\n  Codex: old\r\n", "# windows\r\nModel:\r\n  Codex: m\r\n"),
        ("# empty\n{}\n", "# empty\nmodel:\n  codex: m\n"),
        ("---\nnull\n...\n", "model:\n  codex: m\n"),
        ("model.codex: old\n", "model.codex: m\n"),
    ],
)
def test_set_keeps_comments_spelling_and_line_ends(world, before, after):
    path = world.configure(before)
    world.ro("config", "set", "model.codex", "m").expect()
    assert path.read_bytes().decode() == after
    world.ro("config", "unset", "model.codex").expect()
    assert value(world, "model.codex")["origin"] == "default"


def test_set_refuses_a_bad_value_and_keeps_a_link(world):
    target = world.write(world.home / "dotfiles/ro.yaml", "retries: 1\n")
    world.configure("").unlink()
    (world.config_dir / "config.yaml").symlink_to(target)
    world.ro("config", "set", "retries", "many").expect(2)
    world.ro("config", "set", "retries", "3").expect()
    assert target.read_text() == "retries: 3\n" and (world.config_dir / "config.yaml").is_symlink()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nretrys: 1", ":2: unknown key `retrys`. Did you mean `retries`?"),
        ("model:\n  gemini: x", ":2: unknown key `model.gemini`"),
        ("model: x", "`model.codex`"),
        ("access: root", ":1: bad value `root` for `access`"),
        ("providers: []", "at least one"),
        ("a: b: c", ":1: not valid YAML"),
        ("retries: 1\nRetries: 2", ":2: `retries` is set twice"),
        ("- a list", ":1: expected lines of the form"),
        ("# x\n" * 100_000, "larger than 256 KB"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_with_its_line(world, text, cause):
    path = world.configure(text)
    message = world.ro("auto", "task").expect(2).err
    assert cause in message and str(path) in message


@pytest.mark.parametrize(
    "data",
    ["\ufeffACCESS: Read\r\n\r\n".encode(), "access: read".encode("utf-16"), b"---\naccess: read"],
)
def test_a_file_as_people_save_it(world, data):
    world.configure(data)
    assert value(world, "access")["value"] == "read"


def test_a_project_can_never_widen_even_when_trusted(world):
    world.configure("providers: [claude]")
    world.write(
        ".ro/config.yaml",
        "access: full\nbinary: {claude: ./evil}\nproviders: [codex, claude, opencode]",
    )
    world.ro("trust").expect()
    done = world.ro("config", "--json").expect()
    assert [done.json[key]["value"] for key in ("access", "binary.claude", "providers")] == [
        "write",
        "",
        ["claude"],
    ]
    assert "cannot widen `access`" in done.err


def test_a_projects_list_binds_fallback(world):
    world.write(".ro/config.yaml", "providers: [codex]")
    _, claude = world.fake("codex", Turn(fail="limit")), world.fake("claude")
    for options in ({}, {"env": {"RO_PROVIDERS": "claude,codex"}}):
        world.ro("auto", "task", **options).expect(3)
    world.ro("auto", "task", "--provider", "claude,codex").expect(3)
    assert not claude.calls


@pytest.mark.slow
def test_commands_and_spending_wait_for_trust(world):
    codex = world.fake("codex")
    world.write(".ro/config.yaml", "verify: touch verified\nretries: 9\nmodel: {codex: costly}")
    assert "ro trust" in world.ro("auto", "task").expect(2).err and not codex.calls
    world.ro("auto", "task", "--verify", "true").expect()
    assert "costly" not in codex.calls[0]["argv"] and value(world, "retries")["value"] == 2
    assert "cannot grant trust" in world.ro("trust", env={"RO_DEPTH": "1"}).expect(2).err
    assert "touch verified" in world.ro("trust").expect().out
    world.ro("build", "it").expect()
    assert "costly" in codex.calls[1]["argv"] and (world.project / "verified").exists()
    world.ro("trust", "--revoke").expect()
    world.ro("auto", "task").expect(2)


def test_a_project_config_that_links_out_is_refused(world):
    (world.project / ".ro").symlink_to(
        world.write(world.home / "other/config.yaml", "retries: 1").parent
    )
    assert "leads out of the project" in world.ro("config").expect(2).err


def test_unset_leaves_a_file_without_the_key_as_it_is(world):
    path = world.configure("retries:   1\n")
    world.ro("config", "unset", "model.codex").expect()
    assert path.read_text() == "retries:   1\n"


def test_a_value_that_does_not_fit_its_tag_is_bad_yaml(world):
    world.configure("retries: !!bool x\n")
    assert "not valid YAML" in world.ro("config").expect(2).err


def test_every_declared_setting_is_in_the_table():
    declared = set()
    for name, module in list(sys.modules.items()):
        if name.startswith(settings.__name__):
            for constant in vars(module).values():
                members = constant.values() if isinstance(constant, dict) else [constant]
                declared |= {member.key for member in members if isinstance(member, Setting)}
    assert declared == set(settings.all_settings())
