"""The fakes act as the real CLIs do, and the stand-in APIs as a model could."""

import json

import pytest

from tests.support import messages_api, responses_api
from tests.support.fake import Turn
from tests.support.world import World

COMMANDS = {
    "codex": (
        "codex",
        "exec",
        "--json",
        "-s",
        "danger-full-access",
        "-c",
        'approval_policy="never"',
    ),
    "claude": ("claude", "-p", "--verbose", "--output-format=stream-json", "--settings"),
}
CLAUDE_SETTINGS = json.dumps(
    {"permissions": {"allow": ["Bash", "Write"]}, "env": {"CLAUDE_CODE_MAX_RETRIES": "0"}}
)
FAILURES = {
    "limit": (responses_api.usage_limit(0), messages_api.rate_limited(3600)),
    "quota": (responses_api.NO_QUOTA, messages_api.CREDIT_TOO_LOW),
    "login": (responses_api.UNAUTHORIZED, messages_api.UNAUTHORIZED),
    "outage": (responses_api.HttpError(503, {"message": "down"}), messages_api.SERVER_ERROR),
    "context": (responses_api.TOO_LONG, messages_api.PROMPT_TOO_LONG),
}
TURNS = [
    Turn(),
    Turn(write={"a.txt": "x\n"}),
    Turn(shell="echo fine"),
    Turn(shell="echo broken; exit 3"),
    *(Turn(fail=failure) for failure in FAILURES),
]
# The fields that ro's verdicts rest on.
FIELDS = (
    "type",
    "subtype",
    "status",
    "exit_code",
    "aggregated_output",
    "terminal_reason",
    "name",
    "kind",
)


def play_for_real(world, name, turn):
    if name == "codex":
        steps = [responses_api.Patch(*item) for item in turn.write.items()]
        steps += [responses_api.Shell(turn.shell)] if turn.shell else []
        world.codex(
            *steps, FAILURES[turn.fail][0] if turn.fail else responses_api.Text(turn.answer)
        )
    else:
        files = [
            {"file_path": str(world.project / path), "content": text}
            for path, text in turn.write.items()
        ]
        steps = [messages_api.ToolCall("Write", file) for file in files]
        steps += [messages_api.ToolCall("Bash", {"command": turn.shell})] if turn.shell else []
        world.claude(
            *steps, FAILURES[turn.fail][1] if turn.fail else messages_api.Text(turn.answer)
        )


def outline(event):
    shown = {field: event[field] for field in FIELDS if event.get(field) not in (None, "")}
    shown["failed"] = bool(event.get("is_error"))
    if isinstance(event.get("error"), str):
        shown["error"] = event["error"]
    parts = [event["item"]] if "item" in event else event.get("changes", [])
    if isinstance(event.get("message"), dict):
        parts = event["message"]["content"]
    return shown | {"parts": [outline(part) for part in parts]}


def events(world, name, *options):
    settings = [CLAUDE_SETTINGS] if name == "claude" else []
    done = world.run(*COMMANDS[name], *settings, *options, input="Go.")
    parsed = [json.loads(line) for line in done.out.splitlines()]
    return done.code, [
        outline(event)
        for event in parsed
        if event["type"] != "system" or event["subtype"] == "init"
    ]


@pytest.mark.parametrize("name", ["codex", "claude"])
@pytest.mark.parametrize(
    ("turn", "options"), [*((turn, ()) for turn in TURNS), (Turn(), ("--no-such-option",))]
)
def test_a_fake_prints_the_real_events(world, name, turn, options):
    play_for_real(world, name, turn)
    real = events(world, name, *options)
    world.fake(name, turn)
    assert events(world, name, *options) == real


@pytest.mark.parametrize("name", ["codex", "claude"])
def test_calling_a_tool_that_was_not_offered_fails_the_test(name):
    with pytest.raises(AssertionError, match="no model could have called"), World() as world:
        if name == "codex":
            world.codex(responses_api.Shell("true", form="direct"), responses_api.Text("done"))
        else:
            world.claude(messages_api.ToolCall("NoSuchTool", {}), messages_api.Text("done"))
        events(world, name)
