"""A command does what was typed: leading options, bare words, aliases, ids and --model."""

import random

import pytest

from ro.cli import arguments, main
from ro.install import chat_commands
from tests.manual import reference
from tests.review.replies import BUGGY, reply
from tests.support import messages_api, responses_api
from tests.support.fake import Turn
from tests.support.state import sql

pytestmark = pytest.mark.slow


def test_any_options_of_any_command_may_stand_before_any_of_its_names():
    rng = random.Random(12)
    root = main.new_root_group()
    for _, name, command in reference.commands():
        path, known = name.split(), arguments.options_of(command)
        for _ in range(10):
            chosen = rng.sample(sorted(known), 2)
            values = [rng.choice(["main", "review", "build", "run", "--json"]) for _ in chosen]
            options = [
                [option, value] if known[option] else [option]
                for option, value in zip(chosen, values, strict=True)
            ]
            first, second = sorted(rng.choices(range(len(path) + 1), k=2))
            line = [*path[:first], *options[0], *path[first:second], *options[1], *path[second:]]
            route = root.find(line)
            assert route.path == tuple(path), line
            assert route.args == options[0] + options[1], line


@pytest.mark.parametrize("start", [["ro-claude"], ["ro", "--provider", "claude"]])
@pytest.mark.parametrize(
    "line",
    [
        "plan review plan.md",
        "flow run auto-validate",
        "adversarial-review",
        "chat review",
        "rescue why",
    ],
)
def test_the_provider_reaches_every_subcommand(world, start, line):
    codex, claude = world.fake("codex", Turn(reply())), world.fake("claude", Turn(reply()))
    world.commit({"plan.md": "# Plan\n\nDo it.\n", "app.py": ""})
    world.write("app.py", BUGGY)
    world.run(*start, *line.split()).expect()
    assert claude.calls and not codex.calls


def test_a_provider_before_a_command_that_asks_no_model(world):
    assert world.ro("--provider", "claude", "memory", "show", "--json").expect().json == []
    assert "No such option" in world.ro("--provider", "claude", "uninstall").expect(2).err
    assert "ro status --help" in world.ro("--model", "codex=m", "status", "abcd").expect(2).err


def test_ro_claude_yields_only_to_a_real_provider_option(world):
    def chosen(*args):
        return world.run("ro-claude", "--dry-run", "--json", *args).expect().json["provider"]

    assert chosen("--", "--provider is broken") == "claude"
    assert chosen("a task", "--provider=codex") == "codex"


def test_a_workflows_own_options_may_lead(world):
    shown = world.ro(
        "--max-calls", "5", "--quick", "flow", "run", "forge", "x", "--dry-run", "--json"
    )
    assert shown.expect().json["max_calls"] == 5


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("diff", "`ro result --diff`"),
        ("continue", "`ro resume`"),
        ("--provider codex login --background", "`ro doctor`"),
        ("/ro:review", "`ro review`"),
        ("статус", "`ro --help`"),
        ("a1b2c3d4", "ro -- a1b2c3d4"),
        ("diff --", "ro -- diff"),
        ("help diff", "`ro --help`"),
    ],
)
def test_one_bare_word_is_never_a_paid_run(world, line, advice):
    codex = world.fake("codex")
    said = world.ro(*line.split(), input="piped text").expect(2).err
    assert advice in said and "ro -- " in said and not codex.calls


@pytest.mark.parametrize(
    "line", ["-- diff", "auto diff", "explain -", "修复登录错误", "@notes.md", "help review it"]
)
def test_these_are_tasks(world, line):
    codex = world.fake("codex")
    world.ro(*line.split(), input="piped text").expect()
    assert len(codex.calls) == 1


def test_help_reaches_subcommands(world):
    assert "Usage: ro plan review" in world.ro("help", "plan", "review").expect().out


def test_each_chat_command_works_in_a_terminal_and_means_the_same(world):
    for name, command in chat_commands.load_fixed_commands().items():
        assert main.new_root_group().entries[name].stands_for in ((), tuple(command.runs))
        assert f"Example: ro {name}" in world.ro(name, "--help").expect().out


def test_the_aliases_run_their_commands(world):
    codex = world.fake("codex", Turn(reply()))
    world.commit({"app.py": ""})
    world.write("app.py", BUGGY)
    assert (
        world.ro("adversarial-review", "--json")
        .expect()
        .json["title"]
        .startswith("adversarial review")
    )
    assert world.ro("summary").expect().out == world.ro("findings").out
    assert "no approved plan" in world.ro("impl").expect(2).err
    assert "f00d" in world.ro("--plan", "f00d", "impl").expect(2).err
    assert world.ro("setup", "--json").json["checks"] and len(codex.calls) == 1


def test_rescue_in_a_terminal(world):
    world.fake("codex")
    first = world.ro("rescue", "why?", "--json").expect().json
    assert (first["access"], world.ro("rescue", "--write", "fix it", "--json").json["access"]) == (
        "read",
        "write",
    )
    assert (
        world.ro("rescue", "--resume", first["id"], "and", "how?", "--json").json["parent"]
        == first["id"]
    )
    assert "not both" in world.ro("rescue", "--write", "--resume", "go").expect(2).err
    assert (
        "--dry-run is for a new task"
        in world.ro("rescue", "--resume", "--dry-run", "go").expect(2).err
    )


@pytest.fixture
def two_tasks(world):
    world.fake("codex")
    for run_id in ("6e2e0000", "ffff0000"):
        sql(
            world,
            f"UPDATE runs SET id = '{run_id}' WHERE id = "
            f"'{world.ro('a task', '--json').json['id']}'",
        )


@pytest.mark.parametrize(
    ("words", "parent", "title"),
    [
        (["6", "more", "tests"], "ffff0000", "6 more tests"),
        (["6", "more"], "ffff0000", "6 more"),
        (["1000", "more", "rows"], "ffff0000", "1000 more rows"),
        (["e2e", "tests"], "ffff0000", "e2e tests"),
        (["6", "more tests"], "6e2e0000", "more tests"),
        (["6E2E", "more", "tests"], "6e2e0000", "more tests"),
    ],
)
def test_resume_tells_an_id_from_a_word(world, two_tasks, words, parent, title):
    run = world.ro("resume", *words, "--json").expect().json
    assert (run["parent"], run["title"]) == (parent, title)


def test_resume_does_not_guess_at_a_doubtful_or_mistyped_id(world, two_tasks):
    assert "an id or a word" in world.ro("resume", "6e", "more", "tests").expect(2).err
    assert "No run has the id" in world.ro("resume", "6e2f", "more", "tests").expect(2).err


def model_of(call):
    return call["argv"][call["argv"].index("-m") + 1]


@pytest.mark.parametrize("options", [[], ["--background", "--wait"]])
def test_a_typed_model_beats_a_flows_own_which_beats_the_configs(world, options):
    codex = world.fake("codex", Turn(shell="echo x >> a.txt"))
    world.commit()
    world.configure("model: {codex: configured}\n")
    world.write(
        world.config_dir / "flows/mine.yaml", "steps:\n  - build: {builders: '1:codex:own'}\n"
    )
    for typed in ([], ["--model", "codex=configured", "--model", "claude=other"]):
        world.ro("flow", "run", "mine", "a task", *typed, *options).expect()
    assert list(map(model_of, codex.calls)) == ["own", "configured"]


def test_a_model_typed_on_resume_beats_a_flows_own(world):
    codex = world.fake("codex", Turn(fail="login"), Turn(fail="login"), Turn(write={"a.txt": "x"}))
    world.commit()
    world.write(
        world.config_dir / "flows/mine.yaml", "steps:\n  - build: {builders: '1:codex:own'}\n"
    )
    world.ro("flow", "run", "mine", "a task")
    world.ro("resume")
    world.ro("resume", "--model", "codex=typed").expect()
    assert list(map(model_of, codex.calls)) == ["own", "own", "typed"]


@pytest.mark.parametrize(("name", "api"), [("codex", responses_api), ("claude", messages_api)])
def test_the_real_clis_use_the_typed_model_in_a_task_a_resume_and_a_consultation(world, name, api):
    server = getattr(world, name)(*[api.Text("done")] * 3)
    world.commit()
    world.configure(f"model: {{{name}: configured}}\n")
    world.env["ANTHROPIC_MODEL"] = "from-the-environment"
    for command in ("auto", "resume", "consult"):
        world.ro("--provider", name, "--model", f"for-{command}", command, "some words").expect()
        assert server.requests[-1].body["model"] == f"for-{command}"
