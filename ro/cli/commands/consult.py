from typing import Annotated

from typer import Argument, Option

from ro import codec
from ro.cli import output, piped, run_options
from ro.cli.launch import Launch
from ro.cli.options import DryRun, Json
from ro.cli.run_options import (
    Background,
    Effort,
    LaunchOptions,
    Model,
    ModelOptions,
    Provider,
    Timeout,
    Wait,
)
from ro.config.settings import TIMEOUT
from ro.errors import OK, RoError
from ro.providers import registry
from ro.review import consulting
from ro.review.sending import reviewers
from ro.runs.caller import Caller
from ro.runs.lifecycle import NewRun
from ro.runs.requests import ConsultRequest


def command(
    words: Annotated[
        list[str] | None, Argument(metavar="QUESTION", help="`-` waits for piped input.")
    ] = None,
    provider: Provider = None,
    path: Annotated[
        list[str] | None,
        Option("--path", metavar="PATH", help="Send these files, not the current change."),
    ] = None,
    model: Model = None,
    effort: Effort = None,
    timeout: Timeout = None,
    background: Background = False,
    wait: Wait = False,
    dry_run: DryRun = False,
    json: Json = False,
) -> Launch | int:
    """Ask other models for a second opinion.

    They get the question and the current change, without its secrets, and nothing else of the project.
    Without --provider, the consultants in your `providers` setting are asked (opencode, hermes, agy);
    if it has none, Codex or Claude, whichever is not this chat.

    Example: ro consult --provider opencode,hermes --path src/cache.py "Can two writers race here?"
    """
    config = run_options.configure(
        ModelOptions(reviewers.spelled_out(provider), model, effort), {TIMEOUT: timeout}
    )
    typed = " ".join(word for word in words or () if word != "-").strip()
    given = piped.read(always_wait="-" in (words or ()))
    if not (typed or given):
        raise RoError(
            'There is no question. Give one, as in: ro consult "Is this migration safe to run twice?"'
        )
    config = config if dry_run else run_options.ask_for_trust(config)
    seats = consulting.seats(config)
    missing = [name for seat in seats for name in seat if not registry.find_binary(name, config)]
    question = consulting.prepare(config, typed, given, path or [])
    if dry_run:
        return _preview(question, seats, missing, json)
    request = question
    return Launch(
        NewRun(typed or given, request, config),
        Caller.from_environment(),
        LaunchOptions(background, wait, json),
    )


def _preview(
    question: ConsultRequest, seats: list[list[str]], missing: list[str], json: bool
) -> int:
    to = (
        ", else ".join(f"{name} (not installed)" if name in missing else name for name in seat)
        for seat in seats
    )
    facts = [("To", "; ".join(to)), *(("Sent", file) for file in question.files)]
    facts += [("Not sent", f"{item.file} ({item.reason})") for item in question.left_out]
    value = {
        "providers": [seat[0] for seat in seats],
        "fallback": [name for seat in seats for name in seat[1:]],
        "not_installed": missing,
        "prompt": question.prompt,
        "files": question.files,
        "left_out": codec.encode(question.left_out),
    }
    output.result(json, value, f"{output.table(facts)}\n\n{'-' * 40}\n{question.prompt}")
    return OK
