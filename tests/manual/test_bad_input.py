"""Whatever is typed or piped, and however large, ends in a message and not a traceback or a
question.
"""

import os

import pytest

from tests.manual import reference

ODD = os.fsdecode(b"\xff\x1b[2J {{x}} %s '\" ../\n\xe6\xbc\xa2") + "x" * 5000
CAPPED = ("sh", "-c", 'ulimit -v 1000000; exec ro "$@"', "ro")
COMMANDS = {name: command for _, name, command in reference.commands() if name != "chat"}


def assert_clean(done):
    assert "Traceback" not in done.err and "Unexpected" not in done.err, done.err
    assert done.code in (0, 1, 2, 3) and "\x1b" not in done.out + done.err


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_odd_values_for_every_argument_and_option(world, name):
    world.commit({"a.py": "x = 1\n"})
    world.write("a.py", "x = 2\n")
    world.fake("codex")
    parameters = COMMANDS[name].params
    arguments = [ODD for parameter in parameters if parameter.param_type_name == "argument"]
    valued = [
        each.opts[0] for each in parameters if each.param_type_name == "option" and not each.is_flag
    ]
    shared = (
        ()
        if name in ("auto", "pipeline")
        else ("--provider", "--model", "--effort", "--access", "--timeout")
    )
    lines = [[], arguments, [""] * len(arguments)]
    lines += [
        [*["a.py"] * len(arguments), option, ODD] for option in valued if option not in shared
    ]
    for args in lines:
        assert_clean(world.ro(*name.split(), *args))


def sparse(world, path, megabytes=2000):
    with world.write(path, "x\n").open("ab") as file:
        file.truncate(megabytes * 2**20)


@pytest.mark.parametrize(
    ("path", "args", "code", "said"),
    [
        (".ro/config.yaml", ["a task"], 2, "256 KB"),
        (".ro/flows/big.yaml", ["flow", "show", "big"], 2, "256 KB"),
        ("memory/decisions.md", ["a task"], 0, "8 MB"),
        ("plugins/big/SKILL.md", ["a task"], 0, "1 MB"),
        ("skill/SKILL.md", ["plugin", "install", "./skill"], 2, "MB"),
        (".ro/plugins.json", ["plugin", "list"], 0, "8 MB"),
        (".ro_history.json", ["history"], 0, "50 MB"),
        ("data.bin", ["a task"], 0, "Undo will not cover: data.bin"),
        ("big.py", ["review"], 3, "big.py"),
        ("plan.md", ["plan", "review", "plan.md"], 2, "400"),
        ("big.py", ["consult", "--path", "big.py", "why?"], 2, "big.py"),
        ("../home/.codex/AGENTS.md", ["install"], 2, "16 MB"),
        ("../home/.config/ro/rules/big.md", ["install"], 1, "1 MB"),
        (".claude/settings.json", ["--provider", "claude", "a task"], 2, "64 MB"),
        (".codex/rules/big.rules", ["a task"], 2, "64 MB"),
        ("package.json", ["a task"], 0, "succeeded"),
    ],
)
def test_a_file_of_two_gigabytes_is_refused_or_skipped_within_one_of_memory(
    world, path, args, code, said
):
    world.commit({"AGENTS.md": ""})
    world.fake("codex")
    world.fake("claude")
    sparse(world, path)
    done = world.run(*CAPPED, *args)
    assert_clean(done)
    assert (done.code, said in done.out + done.err) == (code, True), done
