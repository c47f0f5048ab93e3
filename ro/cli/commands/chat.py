import contextlib
import io
import json
from typing import Annotated

from typer import Argument

from ro.cli import arguments, chat_args, chat_review, launch, options, output, piped, router
from ro.cli.arguments import Known
from ro.cli.chat_args import ChatArgs
from ro.cli.run_options import Provider
from ro.install import chat_commands
from ro.review.planning import plan_sources
from ro.runs import chat, records
from ro.workspace import project

GROUP = "Review"
WAIT_SECONDS = 90  # below the two minutes that Claude Code gives a command
NOT_WAITED_FOR = {"--background", "--dry-run", "--help", "-h"}


def command(
    name: Annotated[str, Argument(metavar="NAME", help="Such as review, rescue or a workflow.")],
    provider: Provider = None,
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
        words = chat_args.split(text)
        limit = [f"--timeout={WAIT_SECONDS}"] * (name == "status")
        return router.dispatch([*fixed.runs, *limit, *["--json"] * as_json, *words])
    if name == "plan" and text.split()[:1] in (["approve"], ["show"]):
        return router.dispatch(["plan", *chat_args.split(text), *["--json"] * as_json])
    if name == "rescue":
        runs, given = [name], chat_args.parse(text, _known([name]))
    elif fixed and fixed.runs[0] == "review":
        runs = list(fixed.runs)
        given = chat_review.parse(text, _known(runs))
    elif fixed:
        runs, is_plan = list(fixed.runs), name == "plan"
        given = chat_args.parse(
            text, _known(runs), lambda word: is_plan and plan_sources.names_a_file(word)
        )
    else:
        runs, given = ["flow", "run", name], _of_flow(name, text)
    if provider and "--provider" not in given.names:
        given.options.append(f"--provider={','.join(provider)}")
    return _start(runs, given, as_json or "--json" in given.names)


def _start(runs: list[str], given: ChatArgs, as_json: bool) -> int:
    line = [*runs, *(option for option in given.options if option != "--wait")]
    if given.names & NOT_WAITED_FOR:
        return router.dispatch([*line, *["--json"] * as_json, "--", *given.words])
    with contextlib.redirect_stdout(io.StringIO()) as started:
        router.dispatch([*line, "--background", "--json", "--", *given.words])
    record = records.get(json.loads(started.getvalue())["id"])
    exit_code = launch.follow(record, as_json, WAIT_SECONDS)
    if records.get(record.id).ended is None:
        output.say(
            f"In a chat, wait in steps: ro status {record.id} --wait --timeout {WAIT_SECONDS}s"
        )
    return exit_code


def _of_flow(name: str, text: str) -> ChatArgs:
    from ro.workflows import crew, flow

    found, known = flow.find(name, project.find_root()), _known(["flow", "run", name])
    if found.argument == "path":
        return chat_args.parse_names(text, known)
    return chat_args.parse(
        text, known, lambda word: bool(found.crew_option) and crew.looks_like_one(word)
    )


def _known(runs: list[str]) -> Known:
    route = router.find(runs)
    assert route
    return arguments.options_of(route.command)
