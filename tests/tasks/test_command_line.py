"""Arguments, piped input, the dry run and the output contract."""

import os
import subprocess

import pytest

from ro.cli import command_table, typos
from tests.support.fake import Turn


def preview(world, *args, **options):
    return world.ro("--dry-run", "--json", *args, **options).expect().json


def test_a_dry_run_explains_the_prompt_and_writes_nothing(world):
    codex = world.fake("codex")
    shown = world.ro("build", "--dry-run", "add a flag").expect().out
    assert (
        "Role: builder" in shown and "part of `build`" in shown and shown.endswith("add a flag\n")
    )
    assert (
        os.listdir(world.project) == [".git"]
        and not codex.calls
        and world.ro("history", "--json").json == []
    )


def test_the_dry_run_shows_exactly_what_is_sent(world):
    world.commit({"memory/context.md": "- The API is frozen.\n"})
    codex = world.fake("codex")
    shown = preview(world, "fix it", input="a log")
    world.ro("fix it", input="a log").expect()
    assert codex.calls[0]["prompt"] == shown["prompt"] and "The API is frozen." in shown["prompt"]
    assert (shown["project_root"], shown["provider"], shown["plugins_loaded"]) == (
        str(world.project),
        "codex",
        [],
    )


@pytest.mark.parametrize(
    ("mode", "roles", "access"),
    [
        ("build", ["builder"], "write"),
        ("write", ["writer", "notai"], "write"),
        ("analyze", ["planner", "architect"], "read"),
    ],
)
def test_each_mode_carries_its_roles(world, mode, roles, access):
    shown = preview(world, "--provider", "claude", mode, "x", "--effort", "high")
    assert [
        part["title"][6:] for part in shown["parts"] if part["title"].startswith("Role: ")
    ] == roles
    assert (shown["mode"], shown["access"], shown["provider"]) == (mode, access, "claude")


@pytest.mark.parametrize(
    ("files", "kind"),
    [
        ({"package.json": '\ufeff{"devDependencies": {"vite": "1"}}'}, "frontend"),
        ({"package.json": '{"dependencies": {"express": "1"}}'}, "backend"),
        ({"go.mod": "", "docs/a.md": ""}, "general"),
        ({"one.md": "", "two.md": "", "cover.png": ""}, "writing"),
        ({"README.md": "", "main.c": ""}, "general"),
    ],
)
def test_the_projects_type(world, files, kind):
    world.commit(files)
    assert preview(world, "x")["project_type"] == kind


def test_the_root_is_the_git_top_else_the_nearest_marked_folder_and_never_home(world):
    world.write(world.home / "AGENTS.md", "")
    world.git("init", "--quiet", cwd=world.home)
    for marker in (
        "sub/package.json",
        world.home / "marked/pyproject.toml",
        world.home / "marked/deep/x",
    ):
        world.write(marker, "")
    (world.home / "plain").mkdir()
    roots = {
        world.project / "sub": world.project,
        world.home / "marked/deep": world.home / "marked",
        world.home / "plain": world.home / "plain",
    }
    assert {cwd: preview(world, "x", cwd=cwd)["project_root"] for cwd in roots} == {
        k: str(v) for k, v in roots.items()
    }


def test_a_folder_outside_git_works(world):
    world.fake("codex", Turn(write={"a.txt": "x"}))
    (folder := world.base / "plain").mkdir()
    assert "a.txt" in world.ro("a task", "--json", cwd=folder).expect().json["changed_files"]
    assert not (folder / ".git").exists()


@pytest.mark.parametrize(
    "args",
    [
        ["stauts"],
        ["histroy", "--json"],
        ["Resume", "go on"],
        ["biuld", "a thing"],
        ["buildd", "a thing"],
        ["version"],
    ],
)
def test_a_mistyped_command_is_not_a_paid_run(world, args):
    codex = world.fake("codex")
    assert "Did you mean" in world.ro(*args).expect(2).err and not codex.calls


def test_a_bare_word_is_pointed_to_a_command_only_if_it_is_close():
    def advice(word):
        names = [name for section in command_table.SECTIONS.values() for name in section]
        return str(typos.bare_word_error(word, names))

    for word in ("refactor", "explain", "lint", "rewrite", "format", "document", "rename", "test"):
        assert advice(word) == (
            f"No command `{word}`. `ro --help` lists them.\nTo send it as a task: ro -- {word}"
        )
    meant = {"unod": "undo", "hist": "history", "plugins": "plugin", "logs": "history"}
    meant |= {"contine": "resume", "/ro:review": "review", "analyse": "analyze"}
    for word, name in meant.items():
        assert f"Did you mean `ro {name}`?" in advice(word)


@pytest.mark.parametrize(
    "args", [["fix", "the", "tests"], ["status of the build?"], ["--", "stauts"], ["rewrite", "it"]]
)
def test_other_words_are_a_task(world, args):
    assert preview(world, *args)["prompt"].endswith(" ".join(arg for arg in args if arg != "--"))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["a task", "--provider", "gemini"], "expected one of codex, claude"),
        (["a task", "--provider", "opencode"], "only gives opinions"),
        (["a task", "--model", "m"], "add --provider"),
        (["a task", "--effort", "codex=hgih"], "expected one of"),
        (["a task", "--access", "all"], "expected one of read"),
        (["a task", "--timeout", "soon"], "expected a time"),
        (["a task", "--retries", "-1"], "whole number"),
        (["a task", "--nonsense"], "No such option"),
        (["build"], "There is no task"),
        ([" "], "There is no task"),
    ],
)
def test_wrong_usage_names_the_cause_in_json_too(world, args, cause):
    done = world.ro(*args, "--json").expect(2)
    assert cause in done.json["error"] and cause in done.err and len(done.err.splitlines()) <= 2


@pytest.mark.slow
def test_a_silent_open_pipe_does_not_hang_a_task(world):
    codex = world.fake("codex")
    with world.start("ro", "the task", stdin=subprocess.PIPE) as ro:
        assert ro.wait(60) == 0 and b"going on without it" in ro.stderr.read()
    assert codex.calls[0]["prompt"].endswith("the task")


@pytest.mark.slow
def test_a_dash_waits_for_slow_input(world):
    codex = world.fake("codex")
    world.run("sh", "-c", "(sleep 4.5; echo late input) | ro 'fix this' -").expect()
    assert "late input" in codex.calls[0]["prompt"]


def test_odd_input_is_one_task_and_endless_input_is_refused(world):
    codex = world.fake("codex")
    world.ro(os.fsdecode(b"un caf\xe9"), input=b"\xef\xbb\xbfone\r\ntwo \xff\0 ```\n").expect()
    assert (
        len(codex.calls) == 1 and "````\none\r\ntwo \ufffd\0 ```\n````" in codex.calls[0]["prompt"]
    )
    assert "over 1 MB" in world.run("sh", "-c", "ulimit -v 1000000; yes | ro auto x").expect(2).err


def test_a_models_escape_codes_are_shown_harmlessly_in_any_locale(world):
    world.fake("codex", Turn(answer="\x1b]0;title\x07[bold]é\ud800", shell=": '\x1b[2J'"))
    done = world.ro("auto", "task", env={"LANG": "C", "PYTHONIOENCODING": "ascii"}).expect()
    assert done.out == "\\x1b]0;title\\x07[bold]\\xe9\\ud800\n" and "\x1b" not in done.err


def test_providers_are_found_by_variable_then_path_then_usual_places(world):
    world.fake("codex", Turn(answer="found"))
    script = (world.bin / "codex").rename(world.base / "elsewhere")
    assert "npm install -g @openai/codex" in world.ro("auto", "task").expect(3).err
    assert (
        "RO_CODEX_BIN"
        in world.ro("auto", "task", env={"RO_CODEX_BIN": world.base / "nothing"}).expect(2).err
    )
    assert world.ro("auto", "task", env={"RO_CODEX_BIN": script}).expect().out == "found\n"
    for version, body in (("0.9.0", "#!/bin/sh\nexit 1"), ("0.10.0", script.read_text())):
        world.write(
            world.home / f".vscode/extensions/openai.chatgpt-{version}/bin/linux/codex", body
        ).chmod(0o755)
    world.write("codex", "#!/bin/sh\nexit 1").chmod(0o755)
    assert (
        world.ro("auto", "task", env={"PATH": f"{world.env['PATH']}:."}).expect().out == "found\n"
    )


def test_a_project_with_its_own_ro_folder_is_not_imported(world):
    world.fake("codex")
    world.write("ro/__init__.py", "raise SystemExit('imported')")
    assert world.ro("auto", "task", "--background", "--wait").expect().out == "done\n"


@pytest.mark.parametrize(("closed", "out"), [(">&-", ""), ("2>&-", "done\n")])
def test_a_closed_stream_does_not_fail_a_task(world, closed, out):
    world.fake("codex")
    assert world.run("sh", "-c", f"ro auto task {closed}").expect().out == out


def test_a_task_that_looks_like_an_option_is_told_the_way(world):
    codex = world.fake("codex")
    assert "put `--` before" in world.ro("--force is broken").expect(2).err
    world.ro("--", "--force is broken").expect()
    assert codex.calls[0]["prompt"].endswith("--force is broken")


def test_ro_claude_explains_a_command(world):
    assert "Take back" in world.run("ro-claude", "help", "undo").expect().out


@pytest.mark.parametrize("agents", [{"RO_DEPTH": "1"}, {"CLAUDE_CODE_SESSION_ID": "one"}])
def test_an_agent_cannot_trust_a_command_by_setting_it(world, agents):
    world.ro("config", "set", "--project", "verify", "touch ran", env=agents).expect()
    assert "not trusted" in world.ro("a task").expect(2).err
