import contextlib
import io
import json
from typing import Annotated, Any

from typer import Argument, main
from typer.core import TyperGroup

from ro.cli import options, output, piped, router, running, typed
from ro.cli.typed import Known, Typed
from ro.config.keys.providers import HOSTS
from ro.config.layers import Config
from ro.errors import RoError
from ro.install import chat_commands
from ro.review.planning import plan_sources
from ro.runs import asking, chat, records
from ro.workspace import project

GROUP = "Review"
WAIT_SECONDS = 90  # below the two minutes that Claude Code gives a command
RESCUES = {"--write": "build", "--resume": "resume"}
NOT_WAITED_FOR = {"--background", "--dry-run", "--help", "-h"}


def command(
    name: Annotated[str, Argument(metavar="NAME", help="Such as review, rescue or a workflow.")],
    as_json: options.Json = False,
) -> int:
    """What a /ro: command calls. What the user typed after it comes on stdin.

    A run goes to the background, and is followed for 90 seconds.

    Example: echo "--base main the retry logic" | ro chat review
    """
    if chat.host() == "codex":
        chat.require_room_to_run()  # inside the sandbox, even the store cannot be opened
    text, fixed = piped.read(), chat_commands.fixed().get(name)
    if fixed and fixed.gives == "facts":
        words = typed.split(text)
        limit = [f"--timeout={WAIT_SECONDS}"] * (name == "status")
        return router.dispatch([*fixed.runs, *limit, *["--json"] * as_json, *words])
    if name == "plan" and text.split()[:1] in (["approve"], ["show"]):
        return router.dispatch(["plan", *typed.split(text), *["--json"] * as_json])
    if name == "rescue":
        runs, given = _rescue(text)
    elif fixed:
        runs, is_plan = list(fixed.runs), name == "plan"
        given = typed.parse(text, _known(runs), lambda word: is_plan and plan_sources.names_a_file(word))
    else:
        runs, given = ["flow", "run", name], _of_flow(name, text)
    return _start(runs, given, as_json or "--json" in given.names)


def _start(runs: list[str], given: Typed, as_json: bool) -> int:
    line = [*runs, *(option for option in given.options if option != "--wait")]
    if given.names & NOT_WAITED_FOR:
        return router.dispatch([*line, *["--json"] * as_json, "--", *given.words])
    with contextlib.redirect_stdout(io.StringIO()) as started:
        router.dispatch([*line, "--background", "--json", "--", *given.words])
    record = records.get(json.loads(started.getvalue())["id"])
    exit_code = running.follow(record, as_json, WAIT_SECONDS)
    if records.get(record.id).ended is None:
        output.say(f"In a chat, wait in steps: ro status {record.id} --wait --timeout {WAIT_SECONDS}s")
    return exit_code


def _rescue(text: str) -> tuple[list[str], Typed]:
    root = project.find_root()
    given = typed.parse(text, {**_known(["build"]), **dict.fromkeys(RESCUES, False)})
    ways = [RESCUES[name] for name in given.names & RESCUES.keys()]
    given = given._replace(options=[option for option in given.options if option not in RESCUES])
    if len(ways) > 1:
        raise RoError("A task keeps the access that it began with. Give --write or --resume, not both.")
    if ways == ["resume"]:
        first, *others = "".join(given.words).split(maxsplit=1) or [""]
        is_id = len(first) > 3 and records.matching(root, first)
        task = first if is_id else records.find(root, None, "kind = 'task'", "task").id
        return ["resume"], given._replace(words=[task, *(others if is_id else given.words)])
    if chat.host() in HOSTS and "--provider" not in given.names:
        if not (other := [name for name in asking.agents(Config(root)) if name != chat.host()]):
            raise RoError("The `providers` setting allows no other family here. See `ro config`.")
        given.options.append(f"--provider={other[0]}")
    return ways or ["analyze"], given


def _of_flow(name: str, text: str) -> Typed:
    from ro.cli import flow_command
    from ro.workflows import crew, flow

    found, app = flow.find(name, project.find_root()), options.new_app()
    app.command(name)(flow_command.for_flow(found))
    known = _options_of(main.get_command(app))
    if found.argument == "path":
        return typed.parse_names(text, known)
    return typed.parse(text, known, lambda word: bool(found.crew_option) and crew.looks_like_one(word))


def _known(runs: list[str]) -> Known:
    found = router.load(runs[0])
    return _options_of(found.commands[runs[1]] if isinstance(found, TyperGroup) else found)


def _options_of(found: Any) -> Known:
    listed = [parameter for parameter in found.params if parameter.param_type_name == "option"]
    known = {name: not option.is_flag for option in listed for name in (*option.opts, *option.secondary_opts)}
    return known | {"--help": False, "-h": False}
