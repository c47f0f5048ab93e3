"""Runs a consultation: one question, with some code, goes to each adviser at once."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ro import masking, templates
from ro.config.layers import Config
from ro.config.settings import PROVIDERS
from ro.errors import RoError
from ro.git import object_store
from ro.providers import consultant, specs
from ro.providers.protocol import Call, Outcome, Reply
from ro.review import base_branch, code_bundle, git_cache, target
from ro.review.code_bundle import CodeBundle
from ro.review.result import ConsultOpinion, ConsultResult
from ro.runs import fallback, provider_choice
from ro.runs.caller import Caller
from ro.runs.context import Run, RunResult
from ro.runs.requests import ConsultRequest, ReviewTarget

MAX_PROMPT_BYTES = 400_000


class _ConsultAnswer(NamedTuple):
    """The stored result of asking one adviser."""

    provider: str
    answer: str


def pick_advisers(config: Config, caller: Caller) -> list[list[str]]:
    """Return one chain of providers for each opinion. Later ones are its fallback."""
    consultants = [
        name for name in config.permitted(config[PROVIDERS]) if name in specs.CONSULTANTS
    ]
    names = provider_choice.pinned_providers(config) or consultants
    if names:
        return [[name] for name in dict.fromkeys(names)]
    return [provider_choice.pick_checkers(config, caller.provider)]


def build_request(config: Config, words: str, piped: str, paths: Sequence[str]) -> ConsultRequest:
    """Write the masked prompt, with these files or else with the current change."""
    code = _bundle_code(config, paths)
    text = templates.render(
        "prompts/consult.md", question=words, piped=piped, code=code.text, whole=bool(paths)
    )
    prompt = consultant.build_prompt(Call(masking.mask(text, sparing=words), config.root))
    size = len(prompt.encode())
    if size > MAX_PROMPT_BYTES:
        raise RoError(
            f"The question, input and code come to {size:,} bytes; "
            f"the limit is {MAX_PROMPT_BYTES:,}. Pipe in less, or narrow the code with --path."
        )
    return ConsultRequest(words or piped, prompt, code.files, code.left_out)


def execute(run: Run, request: ConsultRequest) -> RunResult:
    """Ask all advisers at once. The run fails only if none of them answers."""
    advisers = pick_advisers(run.config, run.caller)
    outcomes = run.parallel([partial(_ask, run, chain, request.prompt) for chain in advisers])
    replies = [reply for outcome in outcomes for reply in outcome]
    answered = [reply for reply in replies if reply.outcome is Outcome.OK]
    if not answered:
        raise fallback.NoAnswer(replies, out_of_time=run.seconds_left <= 0)
    answer = answered[0].answer
    if len(advisers) > 1:
        answer = "\n\n".join(f"## {reply.provider}\n\n{reply.answer}" for reply in answered)
    opinions = [_to_opinion(reply, run.caller) for reply in replies]
    return RunResult(
        answer=answer,
        provider=",".join(reply.provider for reply in answered),
        details=ConsultResult(opinions, request.files, request.left_out),
    )


@git_cache.scope()
def _bundle_code(config: Config, paths: Sequence[str]) -> CodeBundle:
    if paths:
        found = code_bundle.bundle_files(
            config, target.relative_paths(config.root, paths), MAX_PROMPT_BYTES
        )
        if not found.files:
            reasons = ", ".join(f"{file} ({reason})" for file, reason in found.left_out[:5])
            raise RoError(
                f"--path leaves nothing that may be sent: {reasons or 'there are no files'}."
            )
        return found
    # A plain folder has no change, and a question is no reason to send all of it.
    if not object_store.is_repository(config.root):
        return CodeBundle()
    scope = "auto" if base_branch.find_default_base(config.root) else "working-tree"
    return code_bundle.bundle_change(config, ReviewTarget(scope), MAX_PROMPT_BYTES)


def _ask(run: Run, chain: list[str], prompt: str) -> list[Reply]:
    """Return the one answer of these providers, or the failure of each."""

    def call_chain() -> _ConsultAnswer:
        with consultant.empty_folder(run.root) as folder:
            call = Call(prompt, folder, isolated=True, effort="high")
            reply = fallback.call_with_fallback(run, chain, call)
        return _ConsultAnswer(reply.provider, reply.answer)

    try:
        found = run.step(f"ask {' or '.join(chain)}", _ConsultAnswer, call_chain)
    except fallback.NoAnswer as failure:
        return failure.replies or [Reply(Outcome.TIMEOUT, "The time ran out.", provider=chain[0])]
    return [Reply(Outcome.OK, answer=found.answer, provider=found.provider)]


def _to_opinion(reply: Reply, caller: Caller) -> ConsultOpinion:
    return ConsultOpinion(
        provider=reply.provider,
        outcome=reply.outcome.value,
        answer=reply.answer if reply.outcome is Outcome.OK else None,
        error=reply.message or None,
        same_family=provider_choice.is_same_family(reply.provider, caller.provider),
    )
