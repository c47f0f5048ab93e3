"""Asking for a second opinion: one question, with some code, to each adviser at once."""

from collections.abc import Sequence
from functools import partial

from ro import secrets, templates
from ro.config.layers import Config
from ro.config.settings import CONSULTANTS, PROVIDERS
from ro.errors import RoError
from ro.git import object_store
from ro.providers import consultant
from ro.providers.protocol import Call, Outcome, Reply
from ro.review import bases, code_bundle, target
from ro.review.code_bundle import Bundle
from ro.runs import chat, fallback, provider_choice
from ro.runs.context import Run, RunResult
from ro.runs.requests import ConsultRequest, Omission, ReviewTarget

MAX_PROMPT_BYTES = 400_000


def seats(config: Config) -> list[list[str]]:
    """Every seat is asked. Within one, the next provider stands in for the one before."""
    enabled = [name for name in config.permitted(config[PROVIDERS]) if name in CONSULTANTS]
    if names := provider_choice.pinned_providers(config) or enabled:
        return [[name] for name in dict.fromkeys(names)]
    return [sorted(provider_choice.allowed_agents(config), key=lambda name: name == chat.host())]


def prepare(config: Config, words: str, piped: str, paths: Sequence[str]) -> ConsultRequest:
    code = _code(config, paths)
    values = {"question": words, "piped": piped, "code": code.text, "whole": bool(paths)}
    text = secrets.mask(templates.render("prompts/consult.md", **values), sparing=words)
    prompt = consultant.build_prompt(Call(text, config.root))
    if (size := len(prompt.encode())) > MAX_PROMPT_BYTES:
        raise RoError(
            f"The question, input and code come to {size:,} bytes; the limit is {MAX_PROMPT_BYTES:,}. "
            "Pipe in less, or narrow the code with --path."
        )
    return ConsultRequest(
        words or piped, prompt, code.files, [Omission(*each) for each in code.left_out]
    )


def execute(run: Run, question: ConsultRequest) -> RunResult:
    outcomes = run.parallel(
        [partial(_ask, run, seat, question.prompt) for seat in seats(run.config)]
    )
    replies = [reply for outcome in outcomes for reply in outcome]
    answered = [reply for reply in replies if reply.outcome is Outcome.OK]
    if not answered:
        raise fallback.NoAnswer(replies, out_of_time=run.seconds_left <= 0)
    opinions = [
        {
            "provider": reply.provider,
            "outcome": reply.outcome.value,
            "answer": reply.answer if reply.outcome is Outcome.OK else None,
            "error": reply.message or None,
            "same_family": reply.provider == chat.host(),
        }
        for reply in replies
    ]
    sections = [f"## {reply.provider}\n\n{reply.answer}" for reply in answered]
    return RunResult(
        "\n\n".join(sections) if len(outcomes) > 1 else answered[0].answer,
        ",".join(reply.provider for reply in answered),
        details={"opinions": opinions, "files": question.files, "left_out": question.left_out},
    )


def _code(config: Config, paths: Sequence[str]) -> Bundle:
    if paths:
        found = code_bundle.of_files(config, target.within(config.root, paths), MAX_PROMPT_BYTES)
        if not found.files:
            reasons = ", ".join(f"{file} ({reason})" for file, reason in found.left_out[:5])
            raise RoError(
                f"--path leaves nothing that may be sent: {reasons or 'there are no files'}."
            )
        return found
    if not object_store.is_repository(
        config.root
    ):  # it has no change, and a question is no reason to send all of it
        return Bundle("", [], [])
    scope = "auto" if bases.default(config.root) else "working-tree"
    return code_bundle.of_change(config, ReviewTarget(scope), MAX_PROMPT_BYTES)


def _ask(run: Run, seat: list[str], prompt: str) -> list[Reply]:
    """The seat's one answer, or each of its failures."""

    def work() -> tuple[str, str]:
        with consultant.empty_folder(run.root) as folder:
            reply = fallback.call_with_fallback(
                run, seat, Call(prompt, folder, isolated=True, effort="high")
            )
        return reply.provider, reply.answer

    try:
        provider, answer = run.untyped_step(f"ask {' or '.join(seat)}", work)
    except fallback.NoAnswer as failure:
        return failure.replies or [Reply(Outcome.TIMEOUT, "The time ran out.", provider=seat[0])]
    return [Reply(Outcome.OK, answer=answer, provider=provider)]
