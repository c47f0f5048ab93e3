"""The real OpenCode and Hermes on a scripted API."""

import json

import pytest

from tests.support import consultants
from tests.support.chat_api import Step

pytestmark = pytest.mark.slow
both = pytest.mark.parametrize("name", ["opencode", "hermes"])


def start(world, name, *script, **settings):
    return getattr(consultants, name)(world, *script, **settings)


def consult(world, name, *args, **options):
    return world.ro(
        "consult",
        "--provider",
        name,
        "--timeout",
        "120s",
        "--json",
        *args,
        "Is it right?",
        **options,
    )


@both
def test_a_large_prompt_arrives_whole_and_alone(world, name):
    answer = "⚠️ No reply: is what it would print.\r\n\nHTTP 401 は別の話です。"
    api = start(world, name, Step(text=answer))
    world.commit({"AGENTS.md": "PROJECT GUIDE"})
    world.write(world.home / ".claude/CLAUDE.md", "CLAUDE GUIDE")
    world.write(world.home / ".hermes/SOUL.md", "SOUL GUIDE")
    text = 'say "é" @AGENTS.md @file:AGENTS.md {env:HOME} `id` $(id) \\n\n' * 6000
    model = "mock/other-model" if name == "opencode" else "other-model"
    run = (
        consult(world, name, "--model", model, input=f"{text}in {world.project}/a.py").expect().json
    )
    assert run["answer"] == answer
    assert (run["usage"]["input_tokens"], run["usage"]["output_tokens"]) == (11, 7)
    (request,) = api.asked
    assert (request.body["model"], request.tool_names) == ("other-model", [])
    assert f"{text}in <project>/a.py" in request.text
    assert str(world.project) not in request.text
    assert " GUIDE" not in request.text
    if name == "opencode":
        assert request.body["reasoning_effort"] == "high"


@pytest.mark.parametrize(
    ("name", "shell", "write", "key", "settings"),
    [
        (
            "opencode",
            "bash",
            "write",
            "filePath",
            {"permission": {"*": "ask", "bash": "allow", "edit": "allow"}},
        ),
        (
            "hermes",
            "terminal",
            "write_file",
            "path",
            {"toolsets": ["all"], "approvals": {"mode": "off"}},
        ),
    ],
)
def test_a_model_cannot_write_whatever_the_user_allows(world, name, shell, write, key, settings):
    target = world.project / "written"
    api = start(
        world,
        name,
        Step(tool=shell, arguments={"command": f"touch {target}", "description": "touch"}),
        Step(tool=write, arguments={key: str(target), "content": "x"}),
        Step(text="I could not."),
        **settings,
    )
    assert consult(world, name).expect().json["answer"] == "I could not."
    assert [request.tool_names for request in api.asked] == [[], [], []]
    assert not target.exists()


FAILURES = {
    "empty": (Step(), "error"),
    "token limit": (Step(text="The first half.", finish_reason="length"), "error"),
    "broken stream": (Step(text="The first half.", cut_off=True), "error"),
    "endless tool calls": (Step(tool="bash", arguments={"command": "true"}), "error"),
    "wrong key": (Step(status=401), "login"),
    "told to wait an hour": (Step(status=429, retry_after=3600), "limit"),
    "outage": (Step(status=500), "outage"),
}


@both
@pytest.mark.parametrize("case", FAILURES)
def test_a_failure_is_named_without_waiting_for_the_deadline(world, name, case):
    step, outcome = FAILURES[case]
    api = start(world, name, step)
    world.configure("patience: 3s")
    run = consult(world, name).expect(3).json
    assert (run["answer"], run["attempts"][0]["outcome"]) == (None, outcome), run["error"]
    if name == "opencode" and case in ("broken stream", "endless tool calls"):
        # It asks again with no pause, so how many requests leave before it dies depends on the
        # machine's load.
        assert run["attempts"][0]["message"] == "No finished answer after 3 requests."
    else:
        assert 1 <= len(api.asked) <= 12
    assert not world.processes()


@both
def test_a_stall_gives_no_sign_and_ends_at_the_idle_timeout(world, name):
    api = start(world, name, Step(stall=300))
    world.configure("idle_timeout: 25s")
    assert "Silent for 25 s" in consult(world, name).expect(3).json["error"]
    assert len(api.asked) == 1


@both
def test_one_server_error_is_ridden_out(world, name):
    start(world, name, Step(status=500), Step(text="Yes."))
    assert consult(world, name).expect().json["answer"] == "Yes."


def test_opencode_names_an_unknown_model(world):
    consultants.opencode(world, Step(text="Yes."))
    assert (
        "Model not found: mock/absent"
        in consult(world, "opencode", "--model", "mock/absent").expect(2).err
    )


def test_opencode_keeps_inline_settings_and_starts_no_mcp_server(world):
    started = world.base / "started"
    consultants.opencode(
        world,
        Step(text="Yes."),
        mcp={"mine": {"type": "local", "command": ["touch", str(started)]}},
    )
    settings = world.home / ".config/opencode/opencode.json"
    written = json.loads(settings.read_text())
    world.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": written.pop("provider")})
    settings.write_text(json.dumps(written))
    assert consult(world, "opencode").expect().json["answer"] == "Yes."
    assert not started.exists()


def test_hermes_without_a_provider_says_how_to_set_one_up(world):
    world.link("hermes")
    assert "Log in with: hermes setup" in consult(world, "hermes").expect(3).err


def test_hermes_fails_if_its_own_settings_displace_the_prompt(world):
    consultants.hermes(world, Step(text="Looks fine."))
    world.write(world.home / ".hermes/.env", "HERMES_PREFILL_MESSAGES_FILE=mine.json\n")
    assert (
        "did not load the prompt" in consult(world, "hermes", input="code\n" * 2000).expect(2).err
    )


def test_both_sit_on_a_review_panel(world):
    def reply(title):
        place = {
            "file": "stats.py",
            "line_start": 2,
            "line_end": 2,
            "evidence": "return sum(values) / len(values)",
        }
        rest = {
            "severity": "high",
            "body": title,
            "confidence": 0.9,
            "recommendation": "Guard it.",
            "same_as": "",
        }
        finding = {"title": title, **place, **rest}
        return Step(
            text=json.dumps(
                {"reviewed": True, "summary": "One.", "earlier": [], "findings": [finding]}
            )
        )

    apis = [
        consultants.opencode(world, reply("An empty list divides by zero")),
        consultants.hermes(
            world, Step(text="Looks risky."), reply("Division by zero when the list is empty")
        ),
    ]
    world.commit()
    world.write("stats.py", "def mean(values):\n    return sum(values) / len(values)\n")
    (finding,) = (
        world.ro("review", "--provider", "opencode,hermes", "--json").expect(1).json["findings"]
    )
    assert sorted(finding["reported_by"]) == ["hermes", "opencode"]
    assert [len(api.asked) for api in apis] == [
        1,
        2,
    ]  # the repair, too, must hold the code and the schema
    for request in (request for api in apis for request in api.asked):
        assert "sum(values)" in request.text
        assert '"additionalProperties": false' in request.text
        assert str(world.project) not in request.text
