"""Runs a task's --verify command, and asks the agent for repairs while it fails."""

from typing import NamedTuple

from ro import templates
from ro.config.settings import RETRIES
from ro.process import child
from ro.providers.protocol import Call, Reply, paragraphs
from ro.runs import fallback, recording, verify_loop
from ro.runs.context import Run
from ro.runs.fallback import Continuation
from ro.snapshots import capture
from ro.tasks.result import VerifyResult

MAX_OUTPUT = 16_000


class Verification(NamedTuple):
    last_reply: Reply
    last_check: VerifyResult
    why_given_up: str  # empty if the check passed


def verify(run: Run, providers: list[str], call: Call, reply: Reply, command: str) -> Verification:
    """Check the work that `reply` reports, and have it repaired within the `retries` setting."""
    replies = [reply]
    checks: list[VerifyResult] = []

    def check(repairs: int) -> VerifyResult:
        checks.append(_run_command(run, command, f"verify {repairs + 1}"))
        return checks[-1]

    def repair(number: int, failed: VerifyResult) -> bool:
        before = capture.take_snapshot(run.root).tree
        replies.append(_ask_for_repair(run, providers, call, replies[-1], failed))
        return capture.take_snapshot(run.root).tree != before

    max_repairs = 0 if call.access == "read" else run.config[RETRIES]
    try:
        end = verify_loop.check_and_repair(check, _needs_repair, repair, max_repairs)
    except fallback.NoAnswer as failure:
        why = f"it could not be repaired. {str(failure).removesuffix('.')}"
    else:
        why = _why_given_up(end)
    return Verification(replies[-1], checks[-1], why)


def whole_answer(first: Reply, last: Reply) -> str:
    """Join the reply that answers the task with the last repair's, which is about the check."""
    if last.answer == first.answer:
        return first.answer
    return paragraphs(first.answer, "**After the check failed:**", last.answer)


def _run_command(run: Run, command: str, step: str) -> VerifyResult:
    recording.start_step(run.number, step)
    run.say(f"verify: $ {command}")
    environment = run.caller.child_environment()
    finished = child.run(["/bin/sh", "-c", command], run.root, run.seconds_left, environment)
    passed = finished.code == 0
    run.say("verify: passed" if passed else "verify: failed")
    recording.end_step(run.number, step, "succeeded" if passed else "failed")
    output = recording.mask_for_store(finished.output)[-MAX_OUTPUT:]
    return VerifyResult(command, passed, finished.code, output)


def _needs_repair(check: VerifyResult) -> bool:
    return not check.passed and check.code is not None


def _ask_for_repair(
    run: Run, providers: list[str], call: Call, last: Reply, failed: VerifyResult
) -> Reply:
    words = templates.render(
        "prompts/repair.md", command=failed.command, code=failed.code, output=failed.output
    )
    whole = call._replace(prompt=paragraphs(call.prompt, words))
    short = call._replace(preamble=str, prompt=words, closing="")
    continuation = Continuation(last, short)
    return fallback.call_with_fallback(run, providers, whole, run.changed_files, continuation)


def _why_given_up(end: verify_loop.LoopEnd[VerifyResult]) -> str:
    if end.last_check.passed:
        return ""
    if end.last_check.code is None:
        return "the time limit was reached"
    if end.is_stuck:
        return "the repair changed nothing"
    return f"exit code {end.last_check.code} after {templates.format_count(end.repairs, 'repair')}"
