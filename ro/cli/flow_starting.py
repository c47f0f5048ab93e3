"""From a command line to a workflow's run. Whatever can be refused is refused here, before anything is spent."""

import os
from collections.abc import Mapping
from pathlib import Path

from ro import files, project, trust
from ro.cli import flow_patches, launch, output, piped, run_options
from ro.cli.launch import Launch
from ro.cli.run_options import LaunchOptions
from ro.config.layers import Config
from ro.config.settings import ACCESS, HOSTS, ROLES, SETUP, VERIFY, WORKFLOW_MAX_CALLS
from ro.errors import OK, RoError
from ro.providers import registry
from ro.providers.protocol import Json
from ro.review import target
from ro.runs import provider_choice
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.requests import FlowStep, WorkflowRequest
from ro.workflows import crew, staff
from ro.workflows.flow import Flow
from ro.workflows.options import FOCUS, Options


def start(
    flow: Flow,
    words: list[str],
    given: dict[str, object],
    config: Config,
    *,
    background: bool,
    wait: bool,
    dry_run: bool,
    yes: bool,
    json: bool,
) -> Launch | int:
    workers, rest = crew.taken_from(words)
    if flow.crew_option and workers:
        given, words = given | {flow.crew_option: workers}, rest
    if flow.argument == "focus" and words:
        given = given | {FOCUS.key: " ".join(words)}
    for option in (option for option in flow.options if option.key in given):
        try:
            option.parse(given[option.key])
        except ValueError as error:
            raise RoError(f"--{option.key}: {error}.") from error
    flow = flow.overridden(given)
    subject = _subject(flow, words, config)
    steps = [FlowStep(*step) for step in flow.steps]
    request = WorkflowRequest(flow.name, steps, flow.written, subject["task"], subject["paths"])
    if dry_run:
        output.result(json, *described(flow, config))
        return OK
    config = run_options.ask_for_trust(config)
    _require_allowed(flow, config)
    request = request._replace(test_command=_test_command(flow, config))
    config = _with_room(flow, config, yes)
    title = f"{flow.name}: {request.task or ' '.join(words)}".removesuffix(": ")
    new_run = NewRun(title, request, config)
    if background or json or not output.can_ask():
        return Launch(new_run, Caller.from_environment(), LaunchOptions(background, wait, json))
    record = launch.run_here(new_run, Caller.from_environment())
    return flow_patches.offer(record, launch.present(record, json))


def described(flow: Flow, config: Config) -> tuple[Json, str]:
    """The steps, who does each, and the most calls; as JSON and as text."""
    allowed = provider_choice.allowed_agents(config)
    present = [name for name in allowed if registry.find_binary(name, config)] or allowed

    def cast(who: str) -> Json:
        if (
            who == "reviewer"
            and flow.crew_option
            and len(present) > 1
            and not staff.chosen(config, who)
        ):
            return {"role": who, "provider": "the other family"}
        first = (
            staff.choice(config, Options(flow.written), who)
            if who in ROLES
            else who.partition("-")[0]
        )
        return {"role": who, "provider": first if first in present else present[0]}

    steps: list[Json] = [
        {
            "step": s.kind,
            "options": s.written,
            "who": list(map(cast, s.outline.who)),
            "most_calls": s.outline.most_calls,
        }
        for s in flow.steps
    ]
    command = (
        (config[VERIFY] or project.detect_test_command(config.root))
        if _use_of_tests(flow) != "unused"
        else ""
    )
    value = summary(flow) | {
        "options": flow.written,
        "presets": flow.presets,
        "steps": steps,
        "test_command": command,
    }
    value |= {
        "most_calls": _most_calls(flow),
        "max_calls": config[WORKFLOW_MAX_CALLS],
        "cross_model": len(present) == len(HOSTS),
    }
    rows = [("Step", "Calls", "Who")]
    for step in steps:
        who = dict.fromkeys(f"{member['role']} ({member['provider']})" for member in step["who"])
        rows.append((step["step"], str(step["most_calls"]), ", ".join(who) or "ro"))
        rows += [("", "", listed(step["options"]))] if step["options"] else []
    lines = [
        f"{flow.name}: {flow.description}\n\n{output.table(rows)}\n",
        f"At most {value['most_calls']} model calls; the limit is {config[WORKFLOW_MAX_CALLS]} (--max-calls).",
        "Handovers, unreadable answers and reviews of very large changes add to that, within the limit.",
        f"Test command: {command or 'none'}",
        *(f"--{name}: {listed(written)}" for name, written in flow.presets.items()),
        *([] if value["cross_model"] else [f"Not cross-model: only {present[0]} is available."]),
    ]
    return value, "\n".join(lines)


def summary(flow: Flow) -> Json:
    facts = {"name": flow.name, "description": flow.description, "argument_hint": flow.hint}
    return facts | {"origin": flow.origin, "path": str(flow.path)}


def listed(written: Mapping[str, object]) -> str:
    return ", ".join(
        f"{key} {str(value).lower() if isinstance(value, bool) else value}"
        for key, value in written.items()
    )


def _subject(flow: Flow, words: list[str], config: Config) -> Json:
    if flow.argument == "path":
        if not words:
            raise RoError(
                f"Name a file or folder, as in: {flow.example or f'ro flow run {flow.name} src/'}"
            )
        for word in words:
            if not os.path.exists(word) or not files.is_inside(Path(word), config.root):
                raise RoError(f"There is no file or folder `{word[:200]}` in the project.")
        return {"task": "", "paths": target.within(config.root, words) or ["."]}
    if flow.argument == "focus":
        return {"task": "", "paths": []}
    typed = " ".join(word for word in words if word != "-")
    if not (task := f"{typed}\n\n{piped.read(always_wait='-' in words)}".strip()):
        example = flow.example or f'ro flow run {flow.name} "add a --quiet flag"'
        raise RoError(f"There is no task. Give one, as in: {example}")
    return {"task": task, "paths": []}


def _require_allowed(flow: Flow, config: Config) -> None:
    if flow.origin == "project" and not trust.files_trusted(config.root, "flows"):
        raise RoError(
            f"{flow.path}: the project's workflows are not trusted. Run `ro trust` to allow them."
        )
    if config[ACCESS] == "read" and any(step.outline.writes for step in flow.steps):
        raise RoError(
            f"`{flow.name}` changes files, and `access` is read. See `ro config`, or add --access write."
        )
    config.command(SETUP)
    for name in provider_choice.allowed_agents(config):
        registry.find_binary(name, config)


def _use_of_tests(flow: Flow) -> str:
    uses = {step.outline.tests for step in flow.steps}
    return (
        "needed" if flow.needs_tests or "needed" in uses else "used" if "used" in uses else "unused"
    )


def _test_command(flow: Flow, config: Config) -> str:
    if (use := _use_of_tests(flow)) == "unused":
        return ""
    if command := config.command(VERIFY):
        return command
    detected, item = (
        project.detect_test_command(config.root),
        project.make_test_trust_item(config.root),
    )
    if item and trust.lookup_answer(config.root, item) is None and output.can_ask():
        trust.record_answer(
            config.root, [item], output.confirm(f"Use `{detected}` as this project's test command?")
        )
    if item and trust.granted(config.root, item):
        return detected
    advice = f"Confirm `{detected}` with `ro trust`, or give" if detected else "Give"
    if use == "needed":
        raise RoError(
            f"`{flow.name}` is decided by tests, and there is no test command.\n{advice} one with --verify."
        )
    if detected:
        output.say(f"No tests will be run. {advice} a test command with --verify.")
    return ""


def _most_calls(flow: Flow) -> Launch | int:
    return sum(step.outline.most_calls for step in flow.steps)


def _with_room(flow: Flow, config: Config, yes: bool) -> Config:
    """A limit on the command line is an answer already."""
    most, (limit, origin) = _most_calls(flow), config.lookup(WORKFLOW_MAX_CALLS)
    if most <= limit or config.has_flag(WORKFLOW_MAX_CALLS):
        return config
    question = f"`{flow.name}` could take {most} model calls, and `max_calls` is {limit} ({origin}). Allow {most}?"
    if not output.confirm(question, yes):
        raise RoError("Nothing was started. --max-calls N runs it with that limit.")
    return config.with_flag(WORKFLOW_MAX_CALLS, most)
